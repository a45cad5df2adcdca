//! Why there is no code.

use std::fmt::Display;

use crate::Width;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JitError {
    #[error("BATC_SIMD is `{0}`, but must be avx512, avx2 or portable")]
    UnknownWidth(String),
    #[error("this processor cannot run {0} code")]
    MissingWidth(Width),
    /// The pass that made the kernel broke a rule of [`Kernel`](batc_theory::Kernel).
    #[error("a kernel cannot hold {0}")]
    Malformed(String),
    #[error("a native object cannot use {0}, which the C maths library lacks")]
    NotInC(String),
    #[error("cannot make machine code: {0}")]
    Backend(String),
}

impl JitError {
    pub(crate) fn backend(cause: impl Display) -> Self {
        Self::Backend(cause.to_string())
    }
}
