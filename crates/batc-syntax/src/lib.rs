//! Text to forms with spans, plans and tables to rows, and diagnostics.
//!
//! This crate never knows what a form means.
//!
//! ```
//! use batc_syntax::{Source, parse};
//!
//! let forms = parse(&Source::new("robot.bat", "; A robot.\n(define-fluents [h])"))?;
//! assert_eq!(forms[0].to_string(), "(define-fluents (h))");
//! assert_eq!(forms[0].span.place(), "robot.bat:2:1");
//! # Ok::<(), batc_syntax::Diagnostic>(())
//! ```

mod decimal;
mod diagnostic;
mod form;
mod grammar;
mod parse;
mod plan;
mod source;
mod spell;
mod stream;
mod table;
mod token;

pub use diagnostic::Diagnostic;
pub use form::{Form, FormKind, with_stack};
pub use parse::{MAX_NESTING, parse, parse_if_complete};
pub use plan::{Lead, PlainAction, PlanItem, PlanReader};
pub use source::{Position, Source, Span};
pub use spell::{spell_name, spell_number, write_number};
pub use table::{Cell, Row, TableReader, find_column, unknown_column};
