use std::io::{self, Read};

use batc_syntax::{Cell, Diagnostic, TableReader};
use proptest::prelude::*;

use crate::{Silence, Trickle, seeded, utf16};

fn rows(input: impl Read, needed: &[&str]) -> Result<String, Diagnostic> {
    let mut table = TableReader::new("t", input, needed)?;
    let columns = needed.iter().map(|name| table.column(name));
    let columns: Vec<usize> = columns.collect::<Result<_, _>>()?;
    let mut shown = Vec::new();
    while let Some(row) = table.next_row()? {
        for &column in &columns {
            shown.push(match row.cell(column)? {
                Cell::Missing => "_".to_owned(),
                Cell::Number(number) => number.to_string(),
                Cell::Truth(truth) => truth.to_string(),
                Cell::Word(word) => format!("<{word}>"),
            });
        }
    }
    Ok(shown.join(" "))
}

fn read_bytes(input: impl Read, needed: &[&str]) -> String {
    rows(input, needed)
        .unwrap_or_else(|fault| format!("{}: {}", fault.span().unwrap().place(), fault.message()))
}

fn read(text: &str) -> String {
    read_bytes(text.as_bytes(), &["a", "b"])
}

#[test]
fn ordinary_files_give_the_clean_result() {
    for text in [
        "a,b\n1.5,-2\n3,\n",
        "\u{FEFF}a,b\r\n1.5,-2\r\n3,NA",
        "b,a\r-2,1.5\rNaN,3\r",
        "a;b\n1,5;-2\n3;\n",
        "a\tb\n1,5\t\u{2212}2\n3\t\n",
        "\"Run\" 3; Tuesday, B\n\n,\na,b\n\n1.5,-2\n,\n  \n\"\",\"\"\n3,\n",
        "sep=;\n A ; B ;\n +15e-1\u{A0}; \"-2\" ;\n3.;;\n",
        "# a,b\n1.5,-2\n3,#N/A",
        "\"x\ny\",a,b\n\"a \"\"slow\"\", long\nrun\",1.5,-2\n5\" nail,3,\n",
    ] {
        assert_eq!(read(text), "1.5 -2 3 _", "{text:?}");
    }
    assert_eq!(
        read_bytes(&utf16("é\r\n1\r\n", u16::to_le_bytes)[..], &["É"]),
        "1"
    );
}

#[test]
fn cells_that_are_not_numbers() {
    assert_eq!(read("a,b\nTRUE,#f\n6.5O,inf\n"), "true false <6.5O> <inf>");
    assert_eq!(read("a,b\n\"1,120\",\"x\"\"y\"\n"), "<1,120> <x\"y>");
    assert_eq!(read("a;b\n1.23,5;Na\n"), "<1.23,5> <Na>");
    assert_eq!(read_bytes(&b"a\n1\n\n\"\"\nNA\n"[..], &["a"]), "1 _ _");
}

#[test]
fn a_mark_that_may_separate_thousands_is_not_guessed_at() {
    assert_eq!(read("a;b\n1,120;2\n"), "1.12 2");
    assert_eq!(read("a;b\n1.120;2\n"), "1.12 2");
    assert_eq!(read("a\tb\n1,120\t0,5\n"), "1.12 0.5");
    for text in ["a\tb\n1,120\t2\n", "a;b\n1.120;0,5\n", "a;b\n1,120;0.5\n"] {
        assert!(read(text).starts_with("t:2:1: `1"), "{text:?}");
    }
}

#[test]
fn sure_thousands_separators_are_dropped() {
    assert_eq!(
        read("a,b\n\"-1,202.25\",\"1.202,25\"\n"),
        "-1202.25 <1.202,25>"
    );
    assert_eq!(read("a;b\n1.000.202,25;1\u{A0}202\n"), "1000202.25 1202");
    assert!(read("a;b\n1.202;1.202,25\n").starts_with("t:2:1: `1.202` may have"));
}

#[test]
fn a_last_row_of_totals_is_not_taken_for_data() {
    let totals = read("day,a,b\nmon,1,2\nTotal:,1,2\n\n");
    assert_eq!(totals, "t:3:1: the last row looks like totals");
    assert_eq!(read("kind,a,b\ntotal,1,2\ntotal,3,4\n"), "1 2 3 4");
}

#[test]
fn each_mistake_has_its_place() {
    for (text, expected) in [
        (
            "a,b\n\"1\n\",2\n2,25,6\n",
            "t:4:1: this row has 3 cells, but the header has 2",
        ),
        (
            "a,b\r\n1\r\n",
            "t:2:1: this row has 1 cell, but the header has 2",
        ),
        ("a,b\n1,\"2\n3,4\n", "t:2:3: this quote is never closed"),
        (
            "a,b\n\"1\"2,3\n",
            "t:2:1: text follows the quote that closes this cell",
        ),
        ("title\na;c\n1;2\n", "t:2:1: t has no column `b`"),
        ("a,b,a\n", "t:1:1: columns 1 and 3 are both called `a`"),
        ("", "t:1:1: the table has no header"),
    ] {
        assert_eq!(read(text), expected);
    }
    let fault = rows(&b"move,range\n"[..], &["rang"]).unwrap_err();
    assert_eq!(
        fault.hints(),
        ["did you mean `range`?", "its columns are move, range"]
    );
}

#[test]
fn an_exact_name_beats_one_in_another_case() {
    assert_eq!(read("A,a,B\n1,2,3\n"), "2 3");
}

#[test]
fn other_bytes_matter_only_in_a_needed_cell() {
    let bytes = &b"a,b,\xB0\n1,\xE9,\xE9\n"[..];
    assert_eq!(read_bytes(bytes, &["a"]), "1");
    assert_eq!(
        read_bytes(bytes, &["b"]),
        "t:2:3: this cell is not valid text"
    );
}

#[test]
fn optional_columns_find_the_header_when_none_is_needed() {
    let columns = |text: &str| {
        let table = TableReader::with_optional("t", text.as_bytes(), &[], &["h"]);
        table.unwrap().columns().join("+")
    };
    assert_eq!(columns("one, two, three\nt,h\n1,2\n"), "t+h");
    assert_eq!(columns("title\nt,u\n1,2\n"), "t+u");
}

#[test]
fn a_row_is_delivered_without_waiting_for_the_next() {
    for text in ["a,b\n1,2\n", "a;b\r\n1;\"2\"\r"] {
        let mut table = TableReader::new("t", text.as_bytes().chain(Silence), &["b"]).unwrap();
        let row = table.next_row().unwrap().unwrap();
        assert_eq!(row.cell(1).unwrap(), Cell::Number(2.0));
    }
}

#[test]
fn endless_input_is_refused() {
    assert!(read_bytes(b"a\n".chain(io::repeat(b'1')), &["a"]).contains("megabyte"));
    assert!(read_bytes(io::repeat(b'x'), &["a"]).contains("no header"));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn written_cells_read_back(
        cells in prop::collection::vec("x[x,;\t\"\n\r é]{0,4}x", 1..5),
        separator in "[,;\t]",
        line_end in "\n|\r|\r\n",
        step in 1..40_usize,
    ) {
        let mut text = format!("b{separator}a");
        for cell in &cells {
            text += &format!("{line_end}1{separator}\"{}\"", cell.replace('"', "\"\""));
        }
        let expected: Vec<String> = cells.iter().map(|cell| format!("<{cell}>")).collect();
        let input = Trickle { bytes: text.as_bytes(), step };
        prop_assert_eq!(read_bytes(input, &["a"]), expected.join(" "));
    }

    #[test]
    fn numbers_are_the_standard_librarys(text in r"[+-]?[0-9]{0,17}\.?[0-9]{0,9}(e-?[0-9]{0,2})?") {
        match Cell::read(&text) {
            Cell::Number(number) => prop_assert_eq!(text.parse().map(f64::to_bits), Ok(number.to_bits())),
            _ => prop_assert!(text.parse::<f64>().is_err()),
        }
    }

    #[test]
    fn any_bytes_read_the_same_however_they_arrive(
        bytes in proptest::string::bytes_regex("(?-u)(a[,;\t]b\n)?[ab1.,;\t\"\n\r \\xE9]{0,16}").unwrap(),
    ) {
        let trickled = read_bytes(Trickle { bytes: &bytes, step: 1 }, &["a", "b"]);
        prop_assert_eq!(trickled, read_bytes(&bytes[..], &["a", "b"]));
    }
}
