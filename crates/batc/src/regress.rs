//! Regression: a question about the end of a history, as one about the initial state.

use std::{fmt, io};

use batc_passes::Regression;
use batc_theory::{Scope, Tape};

use crate::theory::one_form;
use crate::{Error, History, Question, Theory};

/// A regressed belief or formula. Its text, which it displays, is linear in the history.
pub struct Regressed {
    regression: Regression,
    tape: Tape,
}

impl Theory {
    /// The belief in `test` after `history`, as a quotient of integrals.
    ///
    /// ```
    /// use batc::{History, Theory};
    ///
    /// let robot = Theory::parse(
    ///     "(define-fluent h (draw UNIFORM 2 12))
    ///      (define-ss-exprs h (fwd z) (- h z))",
    /// )?;
    /// let quotient = robot.regress(&History::text("(fwd 4)"), "(< h 3)")?.to_string();
    /// assert!(quotient.contains("(* (UNIFORM h 2 12) (if (< (- h 4) 3) 1 0))"));
    /// # Ok::<(), batc::Error>(())
    /// ```
    pub fn regress(&self, history: &History, test: &str) -> Result<Regressed, Error> {
        let mut session = self.session();
        let test = session.check(&Question::Bel(test.to_owned()))?.expr;
        let theory = &mut session.engine.theory;
        let tape = theory.read_tape(history)?;
        let regression = Regression::of_belief(theory, &tape, test)?;
        Ok(Regressed { regression, tape })
    }

    /// The expression whose value at the start is that of `formula` after `history`.
    pub fn regress_formula(&self, history: &History, formula: &str) -> Result<Regressed, Error> {
        let theory = &mut self.session().engine.theory;
        let formula =
            theory.expression(&one_form("--formula", formula)?, &Scope::default(), None)?;
        let tape = theory.read_tape(history)?;
        let regression = Regression::of_formula(theory, &tape, formula)?;
        Ok(Regressed { regression, tape })
    }
}

impl Regressed {
    /// Writes the text and a line end, without holding it all in memory.
    pub fn write(&self, output: &mut dyn io::Write) -> io::Result<()> {
        self.regression.write(&self.tape, output)
    }
}

impl fmt::Display for Regressed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text).map_err(|_| fmt::Error)?;
        f.write_str(String::from_utf8_lossy(&text).trim_end())
    }
}
