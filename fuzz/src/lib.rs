//! What the fuzz targets share.

use batc_syntax::{Diagnostic, Source, parse};
use batc_theory::{Settings, Tape, Theory};

/// Actions with arguments of every sort.
const THEORY: &str = "
    (define k 2)
    (define-type box b1 b2)
    (define-fluents h lamp (held box))
    (define-init h (draw NORMAL 10 2) lamp 'off)
    (define-actions (take box))
    (define-ss-exprs h (fwd z) (- h z) (go x y) (- h y))
    (define-ss-exprs lamp (turn s) (if (= s 'on) s 'off))
    (define-ss-exprs (held b) (take b) #t)
    (define-l-exprs (go x y) (GAUSSIAN y x 1) (hit it) (if it 0.1 0.9))
    (define-alts (go x y) (lambda (z) (go x z)))";

/// A theory to read plans and tables against.
pub fn theory() -> Theory {
    thread_local!(static CHECKED: Theory = check(THEORY.as_bytes()).unwrap());
    CHECKED.with(Theory::clone)
}

pub fn check(text: &[u8]) -> Result<Theory, Diagnostic> {
    Theory::check(parse(&Source::read("theory", text)?)?, &Settings::default())
}

/// A message must be short, and safe to send to a terminal.
pub fn assert_printable(fault: &Diagnostic) {
    let shown = fault.to_string();
    assert!(shown.len() < 50_000);
    assert!(shown.chars().all(|it| it == '\n' || !it.is_control()));
}

/// A tape must hold finite numbers, as many as its shapes take.
pub fn assert_sound(theory: &Theory, tape: &Tape) {
    let counts = tape.shapes.iter().map(|&it| theory.argument_count(it));
    assert_eq!(counts.sum::<usize>(), tape.arguments.len());
    assert!(tape.arguments.iter().all(|it| it.is_finite()));
}
