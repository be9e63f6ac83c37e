//! Draws temperatures between 0 and 1 as SVG.

use ndarray::Array2;

const SIDE: f64 = 290.0;
const MARGIN: f64 = 40.0;

/// The plates side by side, each under its title, and then the scale of colours.
pub fn heat_maps(plates: &[(&str, &Array2<f64>)]) -> String {
    let left = |place: usize| MARGIN + place as f64 * (SIDE + MARGIN);
    let mut shapes = String::new();
    for (place, (title, plate)) in plates.iter().enumerate() {
        shapes += &label(left(place) + SIDE / 2.0, MARGIN - 12.0, title);
        shapes += &cells(left(place), SIDE, plate);
    }
    let scale = left(plates.len());
    shapes += &cells(scale, 16.0, &Array2::from_shape_fn((58, 1), |(row, _)| row as f64 / 57.0));
    for value in [0.0, 0.5, 1.0] {
        shapes += &label(scale + 34.0, MARGIN + SIDE * (1.0 - value) + 5.0, &format!("{value:.1}"));
    }
    let (width, height) = (scale + 2.0 * MARGIN, SIDE + 2.0 * MARGIN);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         font-family='sans-serif' font-size='14' text-anchor='middle' shape-rendering='crispEdges'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{shapes}</svg>\n"
    )
}

fn label(x: f64, y: f64, text: &str) -> String {
    format!("<text x='{x}' y='{y}'>{text}</text>\n")
}

/// The first row is at the bottom. The colours run from black through red and yellow to white.
fn cells(left: f64, full_width: f64, values: &Array2<f64>) -> String {
    let (width, height) = (full_width / values.ncols() as f64, SIDE / values.nrows() as f64);
    let cell = |((row, column), value): ((usize, usize), &f64)| {
        let (x, y) = (left + column as f64 * width, MARGIN + SIDE - (row + 1) as f64 * height);
        let [red, green, blue] = [0.0, 1.0, 2.0].map(|start| ((2.7 * value - start) * 255.0) as u8);
        format!(
            "<rect x='{x}' y='{y}' width='{width}' height='{height}' fill='rgb({red},{green},{blue})'/>\n"
        )
    };
    values.indexed_iter().map(cell).collect()
}
