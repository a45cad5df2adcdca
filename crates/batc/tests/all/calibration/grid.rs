//! A filter on a fine grid, for the expected values where noise is not Gaussian.

const STEP: f64 = 0.01;
const POINTS: usize = 1400;

pub struct Grid {
    masses: Vec<f64>,
    pub log_evidence: f64,
}

fn point(index: usize) -> f64 {
    (index as f64 + 0.5) * STEP - 6.0
}

impl Grid {
    /// It starts as a standard normal.
    pub fn standard() -> Self {
        let mut grid = Self {
            masses: vec![1.0; POINTS],
            log_evidence: 0.0,
        };
        grid.read(|x| (-0.5 * x * x).exp());
        Self {
            log_evidence: 0.0,
            ..grid
        }
    }

    /// Adds noise of this symmetric density.
    pub fn drift(&mut self, density: fn(f64) -> f64) {
        let shares = Vec::from_iter((0..POINTS).map(|it| STEP * density(it as f64 * STEP)));
        let arriving = |to: usize| -> f64 {
            let masses = self.masses.iter().enumerate();
            masses
                .map(|(from, mass)| mass * shares[from.abs_diff(to)])
                .sum()
        };
        self.masses = (0..POINTS).map(arriving).collect();
    }

    pub fn read(&mut self, likelihood: impl Fn(f64) -> f64) {
        for (index, mass) in self.masses.iter_mut().enumerate() {
            *mass *= likelihood(point(index));
        }
        let total: f64 = self.masses.iter().sum();
        self.masses.iter_mut().for_each(|it| *it /= total);
        self.log_evidence += total.ln();
    }

    pub fn mean(&self) -> f64 {
        let masses = self.masses.iter().enumerate();
        masses.map(|(index, mass)| point(index) * mass).sum()
    }
}
