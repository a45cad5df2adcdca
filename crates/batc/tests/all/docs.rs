//! The commands that the docs and the fixtures show, run as shown.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join(folder))
        .unwrap()
        .map(|it| it.unwrap().path());
    entries
        .filter(|it| it.extension().is_some_and(|it| it == extension))
        .collect()
}

/// A folder that sees the fixtures, where commands may write files of their own.
pub fn scratch() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let copied = Command::new("cp")
        .arg("-R")
        .arg(root().join("fixtures"))
        .arg(folder.path())
        .status();
    assert!(copied.unwrap().success());
    folder
}

/// What a shell shows for `line`, with stderr first, and whether it succeeded.
pub fn shell(line: &str, folder: &Path) -> Result<String, String> {
    let binaries = Path::new(env!("CARGO_BIN_EXE_batc")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let output = Command::new("sh")
        .args(["-c", line])
        .current_dir(folder)
        .env("PATH", path)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    if output.status.success() {
        Ok(text)
    } else {
        Err(text)
    }
}

/// The bodies of the fenced blocks in this language.
fn blocks<'t>(page: &'t str, language: &str) -> Vec<&'t str> {
    let opening = format!("```{language}\n");
    page.split(opening.as_str())
        .skip(1)
        .filter_map(|it| it.split("```").next())
        .collect()
}

/// A command and the output that follows it. In that, `[..]` is any text and `...` any lines.
struct Example {
    command: String,
    shown: String,
}

fn examples(block: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for line in block.replace("\\\n", "").lines() {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => examples.push(Example {
                command: command.to_owned(),
                shown: String::new(),
            }),
            (None, Some(example)) => example.shown += &format!("{line}\n"),
            (None, None) => panic!("output before any command: {line}"),
        }
    }
    examples
}

fn pages() -> Vec<String> {
    let paths = files_in("docs", "md")
        .into_iter()
        .chain([root().join("README.md")]);
    paths
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
fn console_examples_print_what_they_show() {
    let mut faults = Vec::new();
    for page in pages() {
        let folder = scratch();
        for Example { command, shown } in blocks(&page, "console").into_iter().flat_map(examples) {
            let (Ok(printed) | Err(printed)) = shell(&command, folder.path());
            let pattern = shown.trim_end().to_owned() + "\n";
            let actual = printed.trim_end().to_owned() + "\n";
            let verdict = snapbox::Assert::new().normalize_paths(false).try_eq(
                None,
                actual.into(),
                pattern.into(),
            );
            faults.extend(verdict.err().map(|fault| format!("$ {command}\n{fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_theories_in_the_language_reference_compile() {
    let page = fs::read_to_string(root().join("docs/language.md")).unwrap();
    for text in blocks(&page, "scheme") {
        assert_eq!(
            batc::Theory::parse(text)
                .unwrap()
                .compile()
                .unwrap()
                .fluents,
            ["h"]
        );
    }
}

#[test]
fn each_fixture_runs_the_command_at_its_head() {
    let folder = scratch();
    let folders = ["fixtures", "fixtures/programs", "fixtures/lifted"];
    for path in folders.into_iter().flat_map(|it| files_in(it, "bat")) {
        let text = fs::read_to_string(&path).unwrap();
        let command = text.lines().find_map(|line| line.strip_prefix("; Try: "));
        let command = command.unwrap_or_else(|| panic!("{} has no command to try", path.display()));
        let printed =
            shell(command, folder.path()).unwrap_or_else(|error| panic!("{command}\n{error}"));
        assert!(
            !printed.is_empty() && !printed.contains("warning:"),
            "{command}\n{printed}"
        );
    }
}

#[test]
fn each_command_has_an_example_and_a_section() {
    let reference = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    let help = shell("batc --help", &root()).unwrap();
    let listed = help
        .lines()
        .skip_while(|it| *it != "Commands:")
        .skip(1)
        .map_while(|it| it.split_whitespace().next());
    for command in listed.filter(|&it| it != "help") {
        assert!(
            shell(&format!("batc {command} --help"), &root())
                .unwrap()
                .contains("Example"),
            "{command}"
        );
        assert!(reference.contains(&format!("`{command}")), "{command}");
    }
}
