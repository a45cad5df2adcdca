//! A distribution in one line of a terminal.

use super::format::{aligned, label};
use crate::Distribution;
use crate::digits::significant;

const CELLS: usize = 32;
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A line for each, such as "h  0 █▂▂▃▃▂▁ 8".
pub fn histograms(distributions: &[Distribution]) -> String {
    let row = |it: &Distribution| Some((label(&it.query), histogram(it)?));
    aligned(&distributions.iter().filter_map(row).collect::<Vec<_>>())
}

fn histogram(distribution: &Distribution) -> Option<String> {
    let (low, high) = Some(distribution.extent()).filter(|(low, high)| low < high)?;
    let mut masses = [0.0; CELLS];
    let place = |value: f64| (value - low) / (high - low) * CELLS as f64;
    let cell = |value| (place(value) as usize).min(CELLS - 1);
    let width = distribution.bin_width();
    for (middle, density) in distribution.curve() {
        // A bin that lies across two cells is shared between them.
        for part in -4..4 {
            masses[cell(middle + (f64::from(part) + 0.5) / 8.0 * width)] += density * width / 8.0;
        }
    }
    for mass in &distribution.point_masses {
        masses[cell(mass.value)] += mass.probability;
    }
    let top = masses.iter().copied().fold(0.0, f64::max);
    let bar = |mass: f64| BARS[((8.0 * mass / top).round() as usize).max(usize::from(mass > 1e-3))];
    let digits = 2
        + (low.abs().max(high.abs()) / (high - low))
            .log10()
            .ceil()
            .max(0.0) as i32;
    let (bars, ends) = (
        String::from_iter(masses.map(bar)),
        [low, high].map(|it| significant(it, digits)),
    );
    Some(format!("{} {bars} {}", ends[0], ends[1]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PointMass;

    #[test]
    fn point_masses_stand_at_their_values() {
        let mass = |value, probability| PointMass { value, probability };
        let coin = Distribution {
            point_masses: vec![mass(0.0, 0.8), mass(1.0, 0.2)],
            ..Distribution::default()
        };
        assert_eq!(histogram(&coin), Some(format!("0 █{:30}▂ 1", "")));
    }
}
