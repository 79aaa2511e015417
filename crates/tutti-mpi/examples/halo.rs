//! Heat spreads through a cube whose walls are cold. Each rank has a block of it, and the faces need no packing.
//!
//! `cargo run --release --example halo`

use std::ops::Range;

use tutti::{Comm, Layout, Result, Sum};

/// The cells along each edge of the cube.
const EDGE: usize = 24;
const STEPS: usize = 20;

/// Gives the sum of the squares of the temperatures at the end.
fn simulate(world: &Comm) -> Result<f64> {
    let grid = world.grid(&[(0, false); 3])?;
    let mut own = Vec::new();
    for ((parts, _), part) in grid.dimensions()?.into_iter().zip(grid.coordinates()?) {
        own.push(EDGE * part / parts..EDGE * (part + 1) / parts);
    }
    // The block has one more layer on each side, for the neighbour's face. At a wall, that stays 0.
    let shape = [0, 1, 2].map(|axis| own[axis].len() + 2);
    let inside: [Range<usize>; 3] = shape.map(|len| 1..len - 1);
    let layer = |axis: usize, index: usize| {
        let mut ranges = inside.clone();
        ranges[axis] = index..index + 1;
        Layout::subarray(&shape, &ranges)
    };
    let mut halo = grid.persistent();
    for (axis, len) in shape.into_iter().enumerate() {
        for (direction, face, ghost) in [(-1, 1, 0), (1, len - 2, len - 1)] {
            let neighbor = grid.shift(axis, direction)?;
            halo.send(&layer(axis, face)?, neighbor)?;
            halo.recv(&layer(axis, ghost)?, neighbor)?;
        }
    }

    let strides = [shape[1] * shape[2], shape[2], 1];
    let mut heat = vec![0.0; shape.iter().product()];
    let mut cells = Vec::new();
    for x in inside[0].clone() {
        for y in inside[1].clone() {
            for z in inside[2].clone() {
                let cell = x * strides[0] + y * strides[1] + z;
                heat[cell] = (own[0].start + x + 2 * (own[1].start + y) + 3 * (own[2].start + z)) as f64;
                cells.push(cell);
            }
        }
    }
    let mut next = heat.clone();
    for _ in 0..STEPS {
        halo.run(&mut heat)?;
        for &cell in &cells {
            let around: f64 = strides.iter().map(|stride| heat[cell - stride] + heat[cell + stride]).sum();
            next[cell] = (around + 2.0 * heat[cell]) / 8.0;
        }
        std::mem::swap(&mut heat, &mut next);
    }
    grid.allreduce(&cells.iter().map(|cell| heat[*cell].powi(2)).sum::<f64>(), Sum)
}

fn main() -> Result {
    tutti::run(8, |world| {
        let squares = simulate(world)?;
        if world.rank() == 0 {
            println!("the norm after {STEPS} steps is {:.6}", squares.sqrt());
        }
        Ok(())
    })
}

#[tutti::test(8)]
fn the_result_is_that_of_one_rank(world: &Comm) -> Result {
    let in_cubes = simulate(world)?;
    // Seven slabs are uneven, and rank 0 is alone.
    let in_slabs = simulate(&world.split(world.rank().min(1))?)?;
    assert!(in_cubes > 0.0 && (in_cubes / in_slabs - 1.0).abs() < 1e-12, "{in_cubes} and {in_slabs}");
    Ok(())
}
