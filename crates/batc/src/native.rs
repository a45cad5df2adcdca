//! A belief's integrands as machine code, for an outside integrator.

use std::fmt::Write;

use batc_jit::{NativeFunction, write_object};
use batc_passes::{Dimension, Integrand};

use crate::{Diagnostic, Error, History, Question, Theory};

/// An object file that needs only the C maths library, and its header.
#[derive(Clone, Debug)]
pub struct NativeObject {
    /// Relocatable and position-independent, for this machine's architecture.
    pub object: Vec<u8>,
    /// For C and C++.
    pub header: String,
}

impl Theory {
    /// The integrands of the belief in `test` after `history`, as `NAME_numerator` and
    /// `NAME_denominator`.
    pub fn native_object(
        &self,
        name: &str,
        history: &History,
        test: &str,
    ) -> Result<NativeObject, Error> {
        check_identifier(name)?;
        let mut session = self.session();
        let test = session.check(&Question::Bel(test.to_owned()))?.expr;
        let theory = &mut session.engine.theory;
        let tape = theory.read_tape(history)?;
        let integrand = Integrand::of_belief(theory, &tape, test)?;
        let parts = [
            ("numerator", integrand.numerator),
            ("denominator", integrand.denominator),
        ];
        let functions = parts.map(|(part, value)| NativeFunction {
            name: format!("{name}_{part}"),
            value,
        });
        Ok(NativeObject {
            object: write_object(&theory.arena, &functions)?,
            header: header(name, &integrand.dimensions),
        })
    }
}

fn check_identifier(name: &str) -> Result<(), Diagnostic> {
    let is_letter = |it: char| it.is_ascii_alphabetic() || it == '_';
    if name.starts_with(is_letter) && name.chars().all(|it| is_letter(it) || it.is_ascii_digit()) {
        return Ok(());
    }
    let message = format!(
        "`{}` cannot begin the name of a C function",
        name.escape_debug()
    );
    Err(Diagnostic::new(message).hint("use letters, digits and _, with no digit first"))
}

fn header(name: &str, dimensions: &[Dimension]) -> String {
    let mut coordinates = String::new();
    for (index, Dimension { meaning, role }) in dimensions.iter().enumerate() {
        // A user's name must not end the comment, or splice lines into an end.
        let meaning = meaning
            .replace(['/', '\\', '?'], "_")
            .replace(char::is_control, "_");
        let _ = writeln!(coordinates, " *   x[{index}]  {meaning} ({role})");
    }
    let (upper, count) = (name.to_uppercase(), dimensions.len());
    format!(
        "\
/* The belief is the integral of the numerator over that of the denominator.
 *
{coordinates} */
#ifndef {upper}_H
#define {upper}_H

#define {upper}_DIMENSION {count}

#ifdef __cplusplus
extern \"C\" {{
#endif

double {name}_numerator(const double *x);
double {name}_denominator(const double *x);

#ifdef __cplusplus
}}
#endif

#endif
"
    )
}
