//! Fejér's second rule on 31 nodes, with the rule on every other node as its check.

use std::f64::consts::PI;
use std::sync::LazyLock;

pub const NODES: usize = 31;

/// One number for each node.
pub type AtNodes = [f64; NODES];

/// On (0, 1). No node is at an end, where a density may be infinite.
pub struct Rule {
    pub nodes: AtNodes,
    pub weights: AtNodes,
    /// These weights less those of the coarser rule.
    pub excess: AtNodes,
}

pub static RULE: LazyLock<Rule> = LazyLock::new(|| {
    let weights = std::array::from_fn(|index| weight(index + 1, NODES + 1));
    let coarse = |index: usize| match index % 2 {
        1 => weight(index.div_ceil(2), NODES.div_ceil(2)),
        _ => 0.0,
    };
    let half_angle = |index: usize| (index + 1) as f64 * PI / (2 * NODES + 2) as f64;
    Rule {
        nodes: std::array::from_fn(|index| half_angle(index).sin().powi(2)),
        excess: std::array::from_fn(|index| weights[index] - coarse(index)),
        weights,
    }
});

/// Of the node at the angle `step * PI / steps`.
fn weight(step: usize, steps: usize) -> f64 {
    let angle = step as f64 * PI / steps as f64;
    let odd = (1..steps).step_by(2).map(|it| it as f64);
    let series: f64 = odd.map(|it| (it * angle).sin() / it).sum();
    2.0 * angle.sin() * series / steps as f64
}
