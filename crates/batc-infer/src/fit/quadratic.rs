//! A quadratic that stands for the evidence near a point.

/// `slope . x - x . bend x / 2`.
#[derive(Clone, Debug, Default)]
pub struct Quadratic {
    pub slope: Vec<f64>,
    /// Minus the second derivatives.
    pub bend: Vec<Vec<f64>>,
}

/// The lower triangle `L` of a matrix `L L'`.
pub struct Cholesky(Vec<Vec<f64>>);

impl Quadratic {
    pub fn gain(&self, step: &[f64]) -> f64 {
        let rows = self.slope.iter().zip(&self.bend).zip(step);
        let terms = rows.map(|((slope, bend), x)| x * (slope - 0.5 * inner(bend, step)));
        terms.sum()
    }

    /// The step to its top once `stiffness` is added to the diagonal, if it then has one.
    pub fn top(&self, stiffness: &[f64]) -> Option<Vec<f64>> {
        let mut bend = self.bend.clone();
        for (index, extra) in stiffness.iter().enumerate() {
            bend[index][index] += extra;
        }
        Some(Cholesky::of(&bend, 0.0).ok()?.solve(&self.slope))
    }

    /// Moves this share of the way to `other`.
    pub fn blend(&mut self, other: &Self, share: f64) {
        let own = self.bend.iter_mut().flatten().chain(&mut self.slope);
        for (own, new) in own.zip(other.bend.iter().flatten().chain(&other.slope)) {
            *own += share * (new - *own);
        }
    }
}

impl Cholesky {
    /// Fails with the first row of which the rows before it leave no more than the share `least`.
    pub fn of(matrix: &[Vec<f64>], least: f64) -> Result<Self, usize> {
        let mut lower: Vec<Vec<f64>> = Vec::new();
        for (index, entries) in matrix.iter().enumerate() {
            let mut row = Vec::new();
            for (column, above) in lower.iter().enumerate() {
                row.push((entries[column] - inner(&row, above)) / above[column]);
            }
            let pivot = entries[index] - inner(&row, &row);
            if pivot.is_nan() || pivot <= least * entries[index].abs() {
                return Err(index);
            }
            row.push(pivot.sqrt());
            lower.push(row);
        }
        Ok(Self(lower))
    }

    pub fn solve(&self, target: &[f64]) -> Vec<f64> {
        let mut solution = Vec::new();
        for (index, row) in self.0.iter().enumerate() {
            solution.push((target[index] - inner(&solution, row)) / row[index]);
        }
        for (index, row) in self.0.iter().enumerate().rev() {
            solution[index] /= row[index];
            for column in 0..index {
                solution[column] -= row[column] * solution[index];
            }
        }
        solution
    }

    /// The variance of a weighted sum, if the matrix is the inverse of its terms' covariance.
    pub fn variance_of(&self, weights: &[f64]) -> f64 {
        inner(weights, &self.solve(weights))
    }
}

fn inner(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}
