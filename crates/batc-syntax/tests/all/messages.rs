use batc_syntax::{Diagnostic, Source, Span};

#[test]
fn a_long_line_is_clipped_around_the_fault() {
    let text = format!("{}here{}", "é".repeat(5000), "x".repeat(5000));
    let span = Span::new(&Source::new("t", text), 10_000..10_004);
    let shown = Diagnostic::at(&span, "wrong").to_string();
    let lines: Vec<&str> = shown.lines().collect();
    assert_eq!(lines[0], "t:1:5001: wrong");
    assert!(shown.len() < 400);
    let column = |line: &str, of: char| line.chars().position(|character| character == of);
    assert_eq!(column(lines[1], 'h'), column(lines[2], '^'));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let span = Span::whole(&Source::new("\x07", "\0\x1B[2J"));
    let shown = Diagnostic::at(&span, "a\x1B")
        .hint("b\u{202E}\n")
        .to_string();
    assert!(
        shown
            .chars()
            .all(|c| c == '\n' || c.is_ascii_graphic() || c == ' ')
    );
    assert_eq!(shown.lines().count(), 4);
}

#[test]
fn only_a_near_name_is_suggested() {
    let hints = |name| {
        Diagnostic::new("")
            .suggest(name, ["charge", "fwd"])
            .hints()
            .to_vec()
    };
    assert_eq!(hints("chrage"), ["did you mean `charge`?"]);
    assert_eq!(hints("FWD"), ["did you mean `fwd`?"]);
    assert!(hints("jump").is_empty());
}

#[test]
fn a_diagnostic_is_one_word() {
    assert_eq!(size_of::<Diagnostic>(), size_of::<usize>());
}
