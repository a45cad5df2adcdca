//! Lists of scalars, with neighbours joined so that they are copied together.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct Runs(Vec<Range<usize>>);

impl FromIterator<u32> for Runs {
    fn from_iter<I: IntoIterator<Item = u32>>(scalars: I) -> Self {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for scalar in scalars.into_iter().map(|it| it as usize) {
            match runs.last_mut() {
                Some(run) if run.end == scalar => run.end += 1,
                _ => runs.push(scalar..scalar + 1),
            }
        }
        Self(runs)
    }
}

impl Runs {
    pub fn scalars(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten().map(|it| it as u32)
    }

    pub(super) fn read(&self, scalars: &[f64], values: &mut Vec<f64>) {
        values.clear();
        for run in &self.0 {
            values.extend_from_slice(&scalars[run.clone()]);
        }
    }

    pub(super) fn write(&self, mut values: &[f64], scalars: &mut [f64]) {
        for run in &self.0 {
            let own;
            (own, values) = values.split_at(run.len());
            scalars[run.clone()].copy_from_slice(own);
        }
    }

    /// Whether the scalars hold these very bits. The last tells most lists apart, and with no
    /// other early exit the loop is wide.
    #[inline(always)]
    pub(super) fn hold(&self, scalars: &[f64], mut values: &[f64]) -> bool {
        if let (Some(run), Some(last)) = (self.0.last(), values.last())
            && scalars[run.end - 1].to_bits() != last.to_bits()
        {
            return false;
        }
        let mut difference = 0;
        for run in &self.0 {
            let own;
            (own, values) = values.split_at(run.len());
            for (a, b) in scalars[run.clone()].iter().zip(own) {
                difference |= a.to_bits() ^ b.to_bits();
            }
        }
        difference == 0
    }
}
