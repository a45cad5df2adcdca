//! The parser that pest derives from `grammar/bat.pest`.

#[derive(pest_derive::Parser)]
#[grammar = "bat.pest"]
pub(crate) struct Grammar;
