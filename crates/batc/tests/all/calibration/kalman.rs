//! A textbook Kalman filter on two states, for the expected values.

#[derive(Clone, Copy)]
pub struct Kalman {
    pub mean: [f64; 2],
    covariance: [[f64; 2]; 2],
    pub log_evidence: f64,
}

fn dot(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

impl Kalman {
    /// Both states start as standard normals.
    pub fn standard() -> Self {
        Self {
            mean: [0.0; 2],
            covariance: [[1.0, 0.0], [0.0, 1.0]],
            log_evidence: 0.0,
        }
    }

    /// The first state starts at this value.
    pub fn known(start: f64) -> Self {
        Self {
            mean: [start, 0.0],
            covariance: [[0.0; 2]; 2],
            log_evidence: 0.0,
        }
    }

    /// Adds noise of this variance to the first state.
    pub fn drift(&mut self, variance: f64) {
        self.covariance[0][0] += variance;
    }

    pub fn transform(&mut self, matrix: [[f64; 2]; 2]) {
        self.mean = matrix.map(|row| dot(row, self.mean));
        let half = matrix.map(|row| self.covariance.map(|column| dot(row, column)));
        self.covariance = half.map(|row| matrix.map(|column| dot(row, column)));
    }

    pub fn read(&mut self, weights: [f64; 2], reading: f64, variance: f64) {
        let cross = self.covariance.map(|row| dot(row, weights));
        let (total, surprise) = (
            dot(cross, weights) + variance,
            reading - dot(self.mean, weights),
        );
        self.log_evidence -=
            0.5 * (surprise * surprise / total + (std::f64::consts::TAU * total).ln());
        for i in 0..2 {
            self.mean[i] += cross[i] * surprise / total;
            for j in 0..2 {
                self.covariance[i][j] -= cross[i] * cross[j] / total;
            }
        }
    }
}
