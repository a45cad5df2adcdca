//! Any bytes are refused, or checked into a theory.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match batc_fuzz::check(bytes) {
        Ok(theory) => theory
            .warnings()
            .iter()
            .for_each(batc_fuzz::assert_printable),
        Err(fault) => batc_fuzz::assert_printable(&fault),
    }
});
