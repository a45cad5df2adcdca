//! The vector instructions in use.

use std::fmt;

use fearless_simd::Level;

use crate::JitError;

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// 128 bits, on every processor.
    Portable,
    Avx2,
    Avx512,
}

impl Width {
    pub(crate) const COUNT: usize = 3;
    const WIDEST_FIRST: [Self; Self::COUNT] = [Self::Avx512, Self::Avx2, Self::Portable];

    /// The widths that this processor runs, widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = Self::WIDEST_FIRST.into_iter();
        all.filter(|width| width.level().is_some())
    }

    pub(crate) fn widest() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    /// The widest, unless the environment variable `BATC_SIMD` names another.
    pub(crate) fn chosen() -> Result<Self, JitError> {
        let Some(name) = std::env::var_os("BATC_SIMD").filter(|name| !name.is_empty()) else {
            return Ok(Self::widest());
        };
        let mut all = Self::WIDEST_FIRST.into_iter();
        all.find(|width| name.eq_ignore_ascii_case(width.to_string()))
            .ok_or_else(|| JitError::UnknownWidth(name.to_string_lossy().into_owned()))
    }

    /// The chosen one, or the widest if that is a bad choice, which a compiler reports.
    pub(crate) fn usual() -> (Self, Level) {
        let chosen = Self::chosen().ok().filter(|width| width.level().is_some());
        let width = chosen.unwrap_or_else(Self::widest);
        (width, width.level().unwrap_or_else(Level::baseline))
    }

    /// The proof that this processor has these instructions.
    pub(crate) fn level(self) -> Option<Level> {
        match self {
            Self::Portable => Some(Level::baseline()),
            #[cfg(all(target_arch = "x86_64", unix))]
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            #[cfg(all(target_arch = "x86_64", unix))]
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            #[cfg(not(all(target_arch = "x86_64", unix)))]
            _ => None,
        }
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        })
    }
}
