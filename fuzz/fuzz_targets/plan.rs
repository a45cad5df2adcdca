//! A plan gives the same tape, or the same mistake, however its bytes arrive.
#![no_main]

use std::io::{self, Read};

use batc_syntax::Diagnostic;
use batc_theory::Tape;

/// Delivers one byte a read, which keeps the reader off its fastest path.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

fn read(input: impl Read) -> Result<Tape, String> {
    let mut theory = batc_fuzz::theory();
    let summary = |fault: Diagnostic| format!("{:?}: {}", fault.span(), fault.message());
    let tape = theory.read_plan("fuzz", input);
    tape.inspect(|tape| batc_fuzz::assert_sound(&theory, tape))
        .inspect_err(batc_fuzz::assert_printable)
        .map_err(summary)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| assert_eq!(read(bytes), read(Trickle(bytes))));
