//! What is asked about a belief.

use batc_syntax::Diagnostic;
use batc_theory::{Expr, Sort, Theory, guard};

/// A degree of belief or a mean, as text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Question {
    /// The probability of a test.
    Bel(String),
    /// The mean and standard deviation of a number.
    Expect(String),
}

impl Question {
    /// The expression.
    pub fn text(&self) -> &str {
        let (Self::Bel(text) | Self::Expect(text)) = self;
        text
    }

    /// The sort that the expression must have.
    pub fn sort(&self) -> Sort {
        match self {
            Self::Bel(_) => Sort::Truth,
            Self::Expect(_) => Sort::Real,
        }
    }
}

/// A question and its checked expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Asked {
    pub question: Question,
    pub expr: Expr,
}

/// Questions that one pass answers: ground, and apart from their checks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Questions {
    pub questions: Vec<Question>,
    pub exprs: Vec<Expr>,
    pub fault: Expr,
}

impl Questions {
    pub fn new(theory: &mut Theory, asked: Vec<Asked>) -> Result<Self, Diagnostic> {
        let ground = asked
            .iter()
            .map(|it| theory.ground(it.expr))
            .collect::<Result<Vec<_>, _>>()?;
        let checked = guard(&mut theory.arena, &ground);
        Ok(Self {
            questions: asked.into_iter().map(|it| it.question).collect(),
            exprs: checked.values,
            fault: checked.fault,
        })
    }

    /// Asks for the value of each of these ground expressions, which hold no checks.
    pub fn values_of(exprs: Vec<Expr>) -> Self {
        Self {
            questions: vec![Question::Expect("value".to_owned()); exprs.len()],
            exprs,
            fault: Expr::ZERO,
        }
    }

    /// All that answering them evaluates.
    pub fn roots(&self) -> Vec<Expr> {
        self.exprs.iter().copied().chain([self.fault]).collect()
    }
}
