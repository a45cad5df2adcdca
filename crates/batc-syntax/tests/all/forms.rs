use batc_syntax::{FormKind, Source, parse, parse_if_complete, spell_name, spell_number};
use proptest::prelude::*;

use crate::{seeded, utf16};

fn read(text: &str) -> String {
    match parse(&Source::new("t", text)) {
        Ok(forms) => format!("{forms:?}"),
        Err(fault) => format!("{}: {}", fault.span().unwrap().place(), fault.message()),
    }
}

fn only(text: &str) -> FormKind {
    let mut forms = parse(&Source::new("t", text)).unwrap();
    assert_eq!(forms.len(), 1, "{text}");
    forms.remove(0).kind
}

#[test]
fn numbers_truths_and_names() {
    assert_eq!(
        read("3 .8 2. -1e-3 3/2 +4 1E2"),
        "[3, 0.8, 2, -0.001, 1.5, 4, 100]"
    );
    assert_eq!(read("#t #f true FALSE #true"), "[#t, #f, #t, #f, #t]");
    assert_eq!(
        read("- 1+ 6.5O e5 . |true| |3|"),
        "[-, 1+, 6.5O, e5, ., |true|, |3|]"
    );
    assert_eq!(
        read("|a b| a|;|b höhe <b>h&h</b>"),
        "[|a b|, |a;b|, höhe, <b>h&h</b>]"
    );
}

#[test]
fn lists_quotes_and_comments() {
    assert_eq!(read("[a (b)] `(- h ,z) 'on"), "[(a (b)), '(- h ,z), 'on]");
    assert_eq!(
        read("#lang racket\r(include \"r.scm\")"),
        "[(include \"r.scm\")]"
    );
    assert_eq!(
        read("a #| b #| ( |# c |# d#|e|#f ; g\nh\u{A0}i"),
        "[a, d, f, h, i]"
    );
}

#[test]
fn each_mistake_has_its_place() {
    for (text, expected) in [
        ("(a)\n(b (c)\n(d)", "t:2:1: this `(` is never closed"),
        ("(é))", "t:1:4: this `)` closes nothing"),
        ("\r\n\r #| #| |#", "t:3:2: this comment is never closed"),
        ("(a |b\n|)", "t:1:4: this `|` is not closed on its line"),
        ("(a ')", "t:1:4: no form follows this `'`"),
        ("(nfwd 2,25)", "t:1:8: a comma inside a number"),
        ("1/0", "t:1:1: this fraction divides by zero"),
        ("1e999", "t:1:1: this number is too large"),
        ("(a #;(b))", "t:1:4: a stray `#`"),
        ("a\0", "t:1:2: a control character: this is not text"),
    ] {
        assert_eq!(read(text), expected);
    }
}

#[test]
fn a_prompt_can_tell_unfinished_from_wrong() {
    let finished = |text| parse_if_complete(&Source::new("t", text)).map(|forms| forms.is_some());
    for text in ["(a (b)", "'", "#| a"] {
        assert!(!finished(text).unwrap());
    }
    assert!(finished("(a) ; (").unwrap());
    assert!(finished("(a)) (").is_err());
    assert!(finished("(a 1/0").is_err());
}

#[test]
fn other_bytes_matter_only_in_a_name() {
    let read = |bytes: &[u8]| parse(&Source::read("t", bytes).unwrap());
    assert_eq!(read(b"; caf\xE9\n(a)").unwrap().len(), 1);
    assert_eq!(
        read(b"(caf\xE9)").unwrap_err().message(),
        "this name is not valid text"
    );
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(
            read(&utf16("höhe", bytes_of)).unwrap()[0].name(),
            Some("höhe")
        );
    }
}

#[test]
fn nesting_is_capped_and_fits_a_small_stack() {
    let nested = |depth| "(".repeat(depth) + &")".repeat(depth);
    let check = move || {
        let forms = parse(&Source::new("t", nested(1000))).unwrap();
        assert_eq!(forms.clone()[0].to_string(), nested(1000));
        assert_eq!(
            read(&nested(100_000)),
            "t:1:1001: forms nest more than 1000 deep"
        );
        assert!(read(&"'".repeat(100_000)).contains("nest"));
        assert_eq!(read(&("#|".repeat(100_000) + &" |#".repeat(100_000))), "[]");
    };
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    thread.spawn(check).unwrap().join().unwrap();
}

#[test]
fn numbers_are_spelt_shortly() {
    let spelt = [4.0, -0.1, 1e-9, 1500.0, f64::NEG_INFINITY].map(spell_number);
    assert_eq!(spelt, ["4", "-0.1", "1e-9", "1500", "-inf.0"]);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn numbers_read_back(bits: u64) {
        let number = f64::from_bits(bits);
        prop_assume!(!number.is_nan());
        let read = only(&spell_number(number));
        prop_assert!(matches!(read, FormKind::Number(same) if same.to_bits() == bits));
    }

    #[test]
    fn names_read_back(name in r##"[a-c0-9tfn#|\\;'"(,./é \n\r\t\x00-]{0,5}|true|#langx?"##) {
        prop_assert!(matches!(only(&spell_name(&name)), FormKind::Name(same) if same == name));
    }

    #[test]
    fn what_is_printed_reads_back(text in r##"[ab1#|\\;'",() \n.]{0,12}"##) {
        if let Ok(forms) = parse(&Source::new("t", text)) {
            let printed: Vec<String> = forms.iter().map(ToString::to_string).collect();
            prop_assert_eq!(read(&printed.join(" ")), format!("{forms:?}"));
        }
    }
}
