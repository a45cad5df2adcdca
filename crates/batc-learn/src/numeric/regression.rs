//! Least squares with a stepwise choice of terms, by the sweep operator.

/// Below this share of its own spread, what the other terms leave of a term is rounding error.
const COLLINEAR: f64 = 1e-9;
/// Below this share of the response's spread, a residual sum of squares is rounding error.
const NEGLIGIBLE: f64 = 1e-13;

/// The means and co-moments of some rows. A row is the terms and then the response.
#[derive(Clone)]
pub(super) struct Moments {
    count: usize,
    means: Vec<f64>,
    /// A square matrix, by rows.
    products: Vec<f64>,
    deviations: Vec<f64>,
}

impl Moments {
    pub fn new(terms: usize) -> Moments {
        let size = terms + 1;
        Moments {
            count: 0,
            means: vec![0.0; size],
            products: vec![0.0; size * size],
            deviations: vec![0.0; size],
        }
    }

    /// Welford's update, which keeps its digits however far the values are from zero.
    pub fn add(&mut self, row: impl Iterator<Item = f64>) {
        self.count += 1;
        let share = 1.0 / self.count as f64;
        for ((value, mean), deviation) in row.zip(&mut self.means).zip(&mut self.deviations) {
            *deviation = value - *mean;
            *mean += share * *deviation;
        }
        for (products, left) in self
            .products
            .chunks_mut(self.means.len())
            .zip(&self.deviations)
        {
            let left = left * (1.0 - share);
            products
                .iter_mut()
                .zip(&self.deviations)
                .for_each(|(product, right)| *product += left * right);
        }
    }

    /// Adds the variance of a response that was filled in by its mean.
    pub fn add_doubt(&mut self, variance: f64) {
        if let Some(squares) = self.products.last_mut() {
            *squares += variance;
        }
    }

    /// The fit whose terms each save more than `term_bits`. Noise below `finest` saves nothing.
    pub fn fit(&self, term_bits: f64, finest: f64) -> Regression {
        let mut sweep = Sweep::new(self, finest);
        let terms = self.means.len() - 1;
        if self.count > 2 * terms + 4 {
            for term in 0..terms {
                if sweep.may_toggle(term) {
                    sweep.toggle(term);
                }
            }
        }
        // Each move saves bits, so this ends well before the count does.
        for _ in 0..4 * terms {
            let moves = (0..terms)
                .filter(|&term| sweep.may_toggle(term))
                .map(|term| (sweep.saving(term, term_bits), term));
            match moves.rev().max_by(|left, right| left.0.total_cmp(&right.0)) {
                Some((saving, term)) if saving > 0.0 => sweep.toggle(term),
                _ => break,
            }
        }
        sweep.finish(term_bits)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Slope {
    pub term: usize,
    pub value: f64,
    pub std_error: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Regression {
    pub intercept: f64,
    pub slopes: Vec<Slope>,
    pub sd: f64,
    /// The cost of the terms and the residuals, up to a constant for each row.
    pub bits: f64,
}

struct Sweep<'a> {
    moments: &'a Moments,
    size: usize,
    matrix: Vec<f64>,
    chosen: Vec<bool>,
    floor: f64,
}

impl Sweep<'_> {
    fn new(moments: &Moments, finest: f64) -> Sweep<'_> {
        let size = moments.means.len();
        let floor =
            NEGLIGIBLE * moments.products[size * size - 1] + moments.count as f64 * finest * finest;
        Sweep {
            moments,
            size,
            matrix: moments.products.clone(),
            chosen: vec![false; size - 1],
            floor: floor.max(f64::MIN_POSITIVE),
        }
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.matrix[row * self.size + column]
    }

    fn squares(&self) -> f64 {
        self.at(self.size - 1, self.size - 1).max(0.0)
    }

    /// A term may enter if it adds something, and leaves a row spare to check it by.
    fn may_toggle(&self, term: usize) -> bool {
        let parameters = 1 + self.chosen.iter().filter(|&&chosen| chosen).count();
        let is_fresh =
            self.at(term, term) > COLLINEAR * self.moments.products[term * self.size + term];
        self.chosen[term] || (is_fresh && parameters + 1 < self.moments.count)
    }

    fn residual_bits(&self, squares: f64) -> f64 {
        let count = self.moments.count.max(1) as f64;
        0.5 * self.moments.count as f64 * (squares.max(self.floor) / count).log2()
    }

    fn saving(&self, term: usize, term_bits: f64) -> f64 {
        let response = self.size - 1;
        let squares = self.squares()
            - self.at(response, term) * self.at(term, response) / self.at(term, term);
        let term_bits = if self.chosen[term] {
            -term_bits
        } else {
            term_bits
        };
        self.residual_bits(self.squares()) - self.residual_bits(squares) - term_bits
    }

    /// Takes `term` into the fit, or out of it.
    fn toggle(&mut self, term: usize) {
        let (size, pivot) = (self.size, self.at(term, term));
        let mut pivot_row: Vec<f64> = (0..size)
            .map(|column| self.at(term, column) / pivot)
            .collect();
        pivot_row[term] = 1.0 / pivot;
        for row in self.matrix.chunks_mut(size) {
            let factor = std::mem::take(&mut row[term]);
            row.iter_mut()
                .zip(&pivot_row)
                .for_each(|(cell, above)| *cell -= factor * above);
        }
        self.matrix[term * size..][..size].copy_from_slice(&pivot_row);
        self.chosen[term] = !self.chosen[term];
    }

    fn finish(self, term_bits: f64) -> Regression {
        let (response, means) = (self.size - 1, &self.moments.means);
        let terms: Vec<usize> = (0..response).filter(|&term| self.chosen[term]).collect();
        let freedom = self.moments.count.saturating_sub(terms.len() + 1).max(1);
        let sd = (self.squares() / freedom as f64).sqrt();
        let slope = |&term: &usize| Slope {
            term,
            value: self.at(term, response),
            std_error: sd * self.at(term, term).sqrt(),
        };
        let slopes: Vec<Slope> = terms.iter().map(slope).collect();
        Regression {
            intercept: means[response]
                - slopes
                    .iter()
                    .map(|slope| slope.value * means[slope.term])
                    .sum::<f64>(),
            bits: self.residual_bits(self.squares()) + term_bits * slopes.len() as f64,
            slopes,
            sd,
        }
    }
}
