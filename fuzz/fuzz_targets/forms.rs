//! Any bytes are refused, or give forms that print and read back the same.
#![no_main]

use batc_syntax::{Form, Source, parse};

fn print(forms: &[Form]) -> String {
    forms.iter().map(|form| format!("{form}\n")).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match parse(&Source::read("fuzz", bytes).unwrap()) {
        Ok(forms) => {
            let printed = print(&forms);
            let again = parse(&Source::new("printed", &printed)).unwrap();
            assert_eq!(print(&again), printed);
        }
        Err(fault) => batc_fuzz::assert_printable(&fault),
    }
});
