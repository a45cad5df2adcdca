//! Where results go: stdout, or a file that is written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Outcome;
use crate::Diagnostic;

#[derive(clap::Args)]
pub struct OutputOptions {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Write the result to a file, whole or not at all
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub path: Option<PathBuf>,
}

impl OutputOptions {
    /// Runs `write` on the output, and keeps a file only if it succeeds.
    pub(super) fn write(&self, write: impl FnOnce(&mut dyn Write) -> Outcome) -> Outcome {
        match &self.path {
            Some(path) if path != Path::new("-") => write_whole(path, write),
            _ => to_stdout(write),
        }
    }

    /// One result: a line of JSON, or what `for_people` makes of it.
    pub(super) fn print<T: Serialize>(
        &self,
        result: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> Outcome {
        self.write(|out| match self.json {
            true => json_line(out, result),
            false => Ok(out.write_all(for_people(result).as_bytes())?),
        })
    }
}

pub(super) fn json_line(out: &mut (impl Write + ?Sized), value: &impl Serialize) -> Outcome {
    serde_json::to_writer(&mut *out, value).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

pub(super) fn to_stdout(write: impl FnOnce(&mut dyn Write) -> Outcome) -> Outcome {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let outcome = write(&mut out);
    outcome.and(out.flush().map_err(Into::into))
}

/// The result grows in a file with no name, so that Ctrl-C leaves nothing behind.
pub(super) fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Outcome) -> Outcome {
    let unwritable =
        |error: io::Error| Diagnostic::new(format!("cannot write {}: {error}", path.display()));
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if fs::symlink_metadata(&target).is_ok_and(|it| !it.is_file()) {
        // A device, a pipe or a link that leads to no named file must not be replaced.
        let mut out = BufWriter::new(File::create(path).map_err(unwritable)?);
        return write(&mut out).and_then(|()| Ok(out.flush()?));
    }
    let folder = target
        .parent()
        .filter(|it| !it.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut draft = BufWriter::new(tempfile::tempfile_in(folder).map_err(unwritable)?);
    write(&mut draft)?;
    let mut draft = draft
        .into_inner()
        .map_err(|it| unwritable(it.into_error()))?;
    Ok(replace(&target, folder, &mut draft).map_err(unwritable)?)
}

fn replace(target: &Path, folder: &Path, draft: &mut File) -> io::Result<()> {
    let mut named = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    draft.rewind()?;
    io::copy(draft, named.as_file_mut())?;
    if let Ok(old) = fs::metadata(target) {
        named.as_file().set_permissions(old.permissions())?;
    }
    named.persist(target)?;
    Ok(())
}
