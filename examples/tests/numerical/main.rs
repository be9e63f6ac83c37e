//! A solver for heat on a square plate, held to theory, to reference data and to a CPU budget.
//!
//! `--display` draws the result, and `--regenerate` rewrites the files under `tests/data/`.

#[macro_use(test, test_case)]
extern crate verdicts as core;
verdicts::main!();

mod plot;

use std::f64::consts::PI;

use ndarray::{Array2, Zip, s};
use verdicts::{Context, Tolerance, assert_close};

/// Solves u_t = u_xx + u_yy on the unit square, whose edges keep their values, by explicit steps.
fn diffuse(mut plate: Array2<f64>, time: f64) -> Array2<f64> {
    let cells = plate.nrows() - 1;
    let spacing = 1.0 / cells as f64;
    // Longer steps than a quarter of the spacing's square are unstable.
    let steps = (time / (0.2 * spacing * spacing)).ceil();
    let ratio = time / steps / (spacing * spacing);
    for _ in 0..steps as usize {
        let laplacian = Zip::from(plate.windows((3, 3))).map_collect(|near| {
            near[[0, 1]] + near[[2, 1]] + near[[1, 0]] + near[[1, 2]] - 4.0 * near[[1, 1]]
        });
        plate.slice_mut(s![1..cells, 1..cells]).scaled_add(ratio, &laplacian);
    }
    plate
}

fn sampled(cells: usize, temperature: impl Fn(f64, f64) -> f64) -> Array2<f64> {
    let at = |index| index as f64 / cells as f64;
    Array2::from_shape_fn((cells + 1, cells + 1), |(row, column)| temperature(at(column), at(row)))
}

/// A product of sines keeps its shape, and fades at a known rate.
fn mode(cells: usize, (m, n): (f64, f64), time: f64) -> Array2<f64> {
    let fading = (-(m * m + n * n) * PI * PI * time).exp();
    sampled(cells, |x, y| fading * (m * PI * x).sin() * (n * PI * y).sin())
}

#[test]
fn modes_fade_as_theory_says(cx: &Context) {
    for (m, n) in [(1.0, 1.0), (2.0, 1.0), (2.0, 3.0)] {
        cx.subtest(format!("{m} by {n}"), || {
            let solved = diffuse(mode(24, (m, n), 0.0), 0.01);
            // The edges and nodes are zero, where no relative tolerance could be met.
            assert_close!(solved, mode(24, (m, n), 0.01), rel_peak = 0.02);
        });
    }
}

#[test_case(time(cpu_max = "2s"))]
fn halving_the_spacing_quarters_the_error() {
    let error = |cells| {
        let errors = diffuse(mode(cells, (1.0, 1.0), 0.0), 0.025) - mode(cells, (1.0, 1.0), 0.025);
        errors.fold(0.0, |worst: f64, error| worst.max(error.abs()))
    };
    assert_close!(error(16) / error(32), 4.0, rel = 0.02);
}

/// No formula gives this one, so it is held to what the solver gave when it was last reviewed.
#[test]
fn a_hot_patch_spreads(cx: &Context) {
    let is_hot = |x: f64, y: f64| (0.2..0.45).contains(&x) && (0.3..0.7).contains(&y);
    let before = sampled(28, |x, y| f64::from(is_hot(x, y)));
    let after = diffuse(before.clone(), 0.01);
    if cx.display() {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/hot_patch.svg");
        let plot = plot::heat_maps(&[("t = 0", &before), ("t = 0.01", &after)]);
        std::fs::write(path, &plot).unwrap();
        cx.attach("hot_patch.svg", plot);
        println!("the plot is in {path}");
    }
    cx.reference("plate", &after.slice(s![..;4, ..;4]), Tolerance::rel_peak(1e-12));
}
