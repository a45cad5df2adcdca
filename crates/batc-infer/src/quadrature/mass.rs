//! The result of an integral: a mass, and the moments of some quantities under it.

#[derive(Clone, Debug)]
pub struct Mass {
    pub log: f64,
    pub moments: Vec<Moments>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub mean: f64,
    pub variance: f64,
}

impl Mass {
    /// The mixture of `parts`, each of which has `count` quantities.
    pub fn of_all<'m>(parts: impl Iterator<Item = &'m Self>, count: usize) -> Self {
        let parts: Vec<&Self> = parts.filter(|it| it.log > f64::NEG_INFINITY).collect();
        let Some(largest) = parts.iter().max_by(|a, b| a.log.total_cmp(&b.log)) else {
            let (log, moments) = (f64::NEG_INFINITY, vec![Moments::default(); count]);
            return Self { log, moments };
        };
        let sizes: Vec<f64> = parts
            .iter()
            .map(|it| (it.log - largest.log).exp())
            .collect();
        let total: f64 = sizes.iter().sum();
        let moments = |index: usize| {
            let average = |of: &dyn Fn(Moments) -> f64| {
                let terms = parts.iter().zip(&sizes).filter(|it| *it.1 > 0.0);
                terms
                    .map(|(part, size)| size * of(part.moments[index]))
                    .sum::<f64>()
                    / total
            };
            // Measured from one part's mean, a quantity that never varies stays exact.
            let origin = largest.moments[index].mean;
            let mean = origin + average(&|it| it.mean - origin);
            let variance = average(&|it| it.variance + (it.mean - mean).powi(2));
            Moments { mean, variance }
        };
        Self {
            log: largest.log + total.ln(),
            moments: (0..count).map(moments).collect(),
        }
    }
}
