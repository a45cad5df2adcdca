use std::io::{self, Read};

use batc_syntax::{
    Diagnostic, Form, FormKind, Lead, PlainAction, PlanItem, PlanReader, Source, parse,
    spell_number,
};
use proptest::prelude::*;

use crate::{Silence, Trickle, seeded, utf16};

/// The plan's forms. Each plain action is checked against what the grammar makes of it.
fn actions(input: impl Read) -> Result<Vec<Form>, Diagnostic> {
    let mut plan = PlanReader::new("t", input);
    let mut forms = Vec::new();
    loop {
        match plan.advance()? {
            PlanItem::End => return Ok(forms),
            PlanItem::LineEnd | PlanItem::Empty => {}
            PlanItem::Form => forms.push(plan.form()?),
            PlanItem::Plain => {
                let form = plan.form()?;
                assert_plain_is(plan.plain(), &form);
                forms.push(form);
            }
        }
    }
}

fn assert_plain_is(plain: &PlainAction, form: &Form) {
    let words: Vec<&str> = str::from_utf8(plain.outline())
        .unwrap()
        .split(' ')
        .collect();
    let items = form.list().unwrap();
    assert_eq!(words.len(), items.len(), "{form}");
    assert_eq!(words[0], items[0].span.text());
    let mut numbers = plain.numbers().iter();
    for (word, item) in words.iter().zip(items).skip(1) {
        match item.kind {
            FormKind::Number(number) if *word == PlainAction::NUMBER => {
                assert_eq!(
                    numbers.next().unwrap().to_bits(),
                    number.to_bits(),
                    "{form}"
                );
            }
            _ => assert_eq!(*word, item.span.text()),
        }
    }
    assert_eq!(numbers.next(), None);
}

/// Each action's outline and numbers, with or without the help of leads, and how the plan ends.
fn outlines(text: &str, uses_leads: bool) -> Vec<String> {
    let mut plan = PlanReader::new("t", text.as_bytes());
    let (mut known, mut shown) = (Vec::new(), Vec::new());
    loop {
        plan.take_known(&known, |outline, numbers| {
            shown.push(format!("{outline} {numbers:?}"));
            true
        });
        match plan.advance() {
            Ok(PlanItem::Plain) => {
                let outline = plan.plain().outline().escape_ascii().to_string();
                shown.push(format!("{outline} {:?}", plan.plain().numbers()));
                let lead = Lead::of(plan.plain()).filter(|_| uses_leads);
                known.extend(lead.map(|lead| (lead, outline)));
            }
            Ok(PlanItem::End) => return shown,
            Ok(_) => shown.extend(
                plan.span()
                    .text()
                    .starts_with('(')
                    .then(|| plan.span().place()),
            ),
            Err(fault) => return [shown, vec![fault.to_string()]].concat(),
        }
    }
}

fn read(input: impl Read) -> String {
    match actions(input) {
        Ok(forms) => format!("{forms:?}"),
        Err(fault) => format!("{}: {}", fault.span().unwrap().place(), fault.message()),
    }
}

fn placed(forms: &[Form]) -> Vec<String> {
    let show = |form: &Form| format!("{} {form}", form.span.place());
    forms.iter().map(show).collect()
}

#[test]
fn outer_parentheses_are_optional() {
    for text in [
        "(a 1) (b)",
        "((a 1) (b))",
        "'[ ; go\n '(a 1)\n(b) ]",
        "((a 1))\n((b)) ()",
        "#lang racket\n(a\n1) #| (c) |# (b)",
    ] {
        assert_eq!(read(text.as_bytes()), "[(a 1), (b)]", "{text}");
    }
    assert_eq!(read(&utf16("(é 1)\r\n", u16::to_be_bytes)[..]), "[(é 1)]");
    assert_eq!(read(&b"(a) ; \xFF"[..]), "[(a)]");
}

#[test]
fn each_mistake_has_its_place() {
    for (text, expected) in [
        ("(a)\r\n(sonar 7.", "t:2:1: this `(` is never closed"),
        ("(a\n(b)\n(c)", "t:1:1: this `(` is never closed"),
        ("\n ((a)\n(b)", "t:2:2: this `(` is never closed"),
        ("(a)\r(é))", "t:2:4: this `)` closes nothing"),
        ("(a) #| (b)", "t:1:5: this comment is never closed"),
        ("(a 1e999)", "t:1:4: this number is too large"),
    ] {
        assert_eq!(read(text.as_bytes()), expected);
    }
}

#[test]
fn places_are_right_far_into_a_stream() {
    let last_fault = |text: String| {
        let mut plan = PlanReader::new("t", text.as_bytes());
        let fault = std::iter::repeat_with(|| plan.advance()).find_map(Result::err);
        fault.unwrap().span().unwrap().place()
    };
    assert_eq!(last_fault("(é 1)\r\n".repeat(100_000) + ")"), "t:100001:1");
    assert_eq!(last_fault("(é 1) ".repeat(300_000) + ")"), "t:1:1800001");
}

#[test]
fn an_endless_action_is_refused() {
    assert!(read(b"(a ".chain(io::repeat(b'b'))).contains("megabyte"));
    assert!(read(b"(a ".chain(io::repeat(b'('))).contains("nest"));
}

#[test]
fn a_line_is_delivered_without_waiting_for_the_next() {
    for line in ["(a 1)\n", "(a (+ 1 2)) ; c\r", "((a 1)\r\n", "(a)\n"] {
        let mut plan = PlanReader::new("t", line.as_bytes().chain(Silence));
        assert_ne!(plan.advance().unwrap(), PlanItem::LineEnd);
        assert_eq!(plan.advance().unwrap(), PlanItem::LineEnd);
    }
}

#[test]
fn everyday_actions_are_plain() {
    for text in ["(a)", "(see  b1 'on -2.5e3\t_ #t )", "(前進 .5)"] {
        let bytes = text.as_bytes();
        let mut plan = PlanReader::new("t", Trickle { bytes, step: 2 });
        assert_eq!(plan.advance().unwrap(), PlanItem::Plain, "{text}");
    }
}

fn word() -> impl Strategy<Value = String> {
    prop_oneof![
        3 => r"[+-]?[0-9]{0,10}\.?[0-9]{0,10}([eE][+-]?[0-9]{0,3})?",
        1 => any::<f64>().prop_map(spell_number),
        3 => r"'?[a-c_#tfé0-9/.-]{1,3}",
        1 => "[a1 \t\n\r;|\\\\#'`,\"()\u{A0}\u{FEFF}\u{85}\u{0}]{1,3}|#lang|#\\|a\\|#",
    ]
}

fn plan() -> impl Strategy<Value = String> {
    let words = prop::collection::vec(word(), 0..4);
    let action =
        (words, "[ \n\r]{0,2}").prop_map(|(words, gap)| format!("(go {}){gap}", words.join(" ")));
    prop::collection::vec(action, 0..4).prop_map(|actions| actions.concat())
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn a_stream_reads_as_the_grammar_reads_the_whole(text in plan(), step in 1..80_usize) {
        let streamed = actions(Trickle { bytes: text.as_bytes(), step });
        let is_action = |form: &Form| form.span.text().starts_with("(go ");
        match parse(&Source::new("t", &text)) {
            Ok(forms) if forms.iter().all(is_action) => {
                prop_assert_eq!(placed(&streamed.unwrap()), placed(&forms));
            }
            Ok(_) => {}
            Err(_) => prop_assert!(streamed.is_err()),
        }
    }

    #[test]
    fn leads_change_nothing(text in plan()) {
        let text = format!("(go) (go 1) (go 1 2) (go a 1) (go 1 a) {text} {text} ; room for a lead");
        prop_assert_eq!(outlines(&text, true), outlines(&text, false));
    }

    #[test]
    fn any_bytes_read_the_same_however_they_arrive(
        text in plan(),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut bytes = format!("   {text}").into_bytes();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        prop_assert_eq!(read(Trickle { bytes: &bytes, step: 1 }), read(&bytes[..]));
    }
}
