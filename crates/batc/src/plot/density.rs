//! A belief about a number: its density, with its point masses as stems.

use super::panel::{ACROSS, Anchor, COLOURS, Panel, UP, dot, line, page, text};
use super::scale::Scale;
use crate::digits::estimate;
use crate::{Distribution, Error, PointMass, Portrait};

/// The room above the highest point, as a factor.
const HEADROOM: f64 = 1.15;
/// With more point masses than this, labels would run together.
const MOST_LABELS: usize = 14;

/// An SVG figure with a panel for each mean of each answer.
pub fn plot_beliefs(portraits: &[Portrait]) -> Result<String, Error> {
    let mut panels = Vec::new();
    for portrait in portraits {
        let distributions = portrait.distributions.as_ref().map_err(Clone::clone)?;
        let means = portrait.answer.results.iter().filter(|it| it.sd.is_some());
        for (distribution, mean) in distributions.iter().zip(means) {
            let series = portrait.answer.series.as_deref();
            panels.push(panel(distribution, series, &estimate(mean)));
        }
    }
    Ok(page(panels))
}

fn panel(distribution: &Distribution, series: Option<&str>, note: &str) -> Panel {
    let Distribution {
        query,
        point_masses,
        densities,
        ..
    } = distribution;
    let title = series.map_or_else(|| query.clone(), |name| format!("{query} in {name}"));
    let x = Scale::new(distribution.extent(), ACROSS).padded(0.05);
    let probabilities = upward(point_masses.iter().map(|it| it.probability));
    if densities.is_empty() {
        let are_whole = point_masses.iter().all(|it| it.value.fract() == 0.0);
        let mut panel = Panel::new(&title, note, x, probabilities, f64::from(are_whole));
        panel.name_y("probability", 20.0, COLOURS[1]);
        draw_stems(&mut panel, point_masses, probabilities);
        return panel;
    }
    let mut panel = Panel::new(&title, note, x, upward(densities.iter().copied()), 0.0);
    panel.name_y("density", 20.0, COLOURS[0]);
    draw_density(&mut panel, distribution);
    if !point_masses.is_empty() {
        for (value, label) in probabilities.ticks(5.0, 0.0) {
            let place = (ACROSS.1 + 6.0, probabilities.place(value) + 4.0);
            panel.add(text(&label, place, Anchor::Start, COLOURS[1]));
        }
        panel.name_y("probability", ACROSS.1 + 54.0, COLOURS[1]);
        draw_stems(&mut panel, point_masses, probabilities);
    }
    panel
}

fn upward(heights: impl Iterator<Item = f64>) -> Scale {
    Scale::new((0.0, HEADROOM * heights.fold(0.0, f64::max)), UP)
}

fn draw_density(panel: &mut Panel, distribution: &Distribution) {
    let Distribution {
        low,
        high,
        densities,
        ..
    } = distribution;
    let start = [(*low, 0.0), (*low, densities[0])];
    let end = [(*high, densities[densities.len() - 1]), (*high, 0.0)];
    let outline = || start.into_iter().chain(distribution.curve()).chain(end);
    panel.area(outline(), COLOURS[0]);
    panel.curve(outline(), COLOURS[0]);
}

fn draw_stems(panel: &mut Panel, masses: &[PointMass], heights: Scale) {
    let is_sparse = masses.len() <= MOST_LABELS;
    for mass in masses {
        let top = (panel.x.place(mass.value), heights.place(mass.probability));
        let stem = line((top.0, UP.0), top, COLOURS[1]);
        panel.add(stem.set("stroke-width", if is_sparse { 2 } else { 1 }));
        panel.add(dot(top, if is_sparse { 4.0 } else { 2.0 }, COLOURS[1]));
        if is_sparse && mass.probability >= 0.005 {
            let label = format!("{:.2}", mass.probability);
            panel.add(text(
                &label,
                (top.0, top.1 - 9.0),
                Anchor::Middle,
                COLOURS[1],
            ));
        }
    }
}
