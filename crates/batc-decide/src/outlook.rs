//! How far ahead rewards count.

use batc_syntax::Diagnostic;

/// How far ahead rewards count. By default they all count in full, so runs must end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlook {
    /// A run ends after this many actions.
    pub horizon: Option<u64>,
    /// What a reward counts for after each action, from 0 to 1.
    pub discount: f64,
}

impl Default for Outlook {
    fn default() -> Self {
        Self {
            horizon: None,
            discount: 1.0,
        }
    }
}

impl Outlook {
    pub(crate) fn checked(self) -> Result<Self, Diagnostic> {
        let is_valid = (0.0..=1.0).contains(&self.discount);
        let problem = || Diagnostic::new("a discount must be from 0 to 1");
        is_valid.then_some(self).ok_or_else(problem)
    }
}
