//! Figures, in SVG.

mod bands;
mod density;
mod panel;
mod scale;

pub use bands::TrackPlot;
pub use density::plot_beliefs;
