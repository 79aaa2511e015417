//! Type maps written out in full, as the standard defines them.

use fastrand::Rng;
use tutti_datatype::{Axis, Basic, Datatype, Distribution, Order};

#[derive(Clone, Debug)]
pub struct Model {
    pub datatype: Datatype,
    /// The displacement and the size of each element.
    pub elements: Vec<(isize, usize)>,
    pub bounds: Option<(isize, isize)>,
    explicit: bool,
    alignment: isize,
}

impl Model {
    pub fn random(rng: &mut Rng, depth: usize) -> Model {
        if depth == 0 {
            return Model::basic(rng);
        }
        let item = Model::random(rng, depth - 1);
        let most = if item.elements.len() > 40 { 2 } else { *rng.choice(&[3, 5, 14]).unwrap() };
        let count = rng.usize(0..=most);
        let length = rng.usize(0..=most.min(4));
        let stride = rng.isize(-6..12);
        let blocks: Vec<_> = (0..count).map(|_| (rng.usize(0..4), rng.isize(-20..40))).collect();
        let places: Vec<_> = blocks.iter().map(|block| block.1).collect();
        let spaced: Vec<_> = (0..count as isize).map(|index| (length, index * stride)).collect();
        let even: Vec<_> = places.iter().map(|place| (length, *place)).collect();
        let old = &item.datatype;
        let extent = item.extent();
        let (made, blocks, unit) = match rng.u8(0..13) {
            0 => (old.dup(), vec![(1, 0)], 0),
            1 => (old.contiguous(count), vec![(count, 0)], 0),
            2 => (old.vector(count, length, stride), spaced, extent),
            3 => (old.hvector(count, length, stride * 7), spaced, 7),
            4 => (old.indexed(&blocks), blocks, extent),
            5 => (old.hindexed(&blocks), blocks, 1),
            6 => (old.indexed_block(length, &places), even, extent),
            7 => (old.hindexed_block(length, &places), even, 1),
            8 => (old.indexed(&spaced), spaced, extent),
            9 => {
                let low = rng.isize(-9..9);
                let extent = rng.isize(-30..60);
                let datatype = old.resized(low, extent).unwrap();
                return Model { datatype, bounds: Some((low, low + extent)), explicit: true, ..item };
            }
            10 => return item.array(rng),
            _ => return Model::structure(rng, depth, item),
        };
        Model::joined(made.unwrap(), blocks.iter().map(|&(length, place)| (length, place * unit, &item)))
    }

    pub fn extent(&self) -> isize {
        self.bounds.map_or(0, |(low, high)| high - low)
    }

    /// The displacement of each packed byte of `count` items.
    pub fn bytes(&self, count: usize) -> Vec<isize> {
        let one = || self.elements.iter().flat_map(|&(place, size)| place..place + size as isize);
        (0..count as isize).flat_map(|index| one().map(move |place| place + index * self.extent())).collect()
    }

    fn basic(rng: &mut Rng) -> Model {
        let (basic, elements, extent, alignment) = match rng.u8(0..7) {
            0 => (Basic::Char, vec![(0, 1)], 1, 1),
            1 => (Basic::Short, vec![(0, 2)], 2, 2),
            2 => (Basic::Int, vec![(0, 4)], 4, 4),
            3 => (Basic::Double, vec![(0, 8)], 8, 8),
            4 => (Basic::CDoubleComplex, vec![(0, 16)], 16, 8),
            5 => (Basic::ShortInt, vec![(0, 2), (4, 4)], 8, 4),
            _ => (Basic::DoubleInt, vec![(0, 8), (8, 4)], 16, 8),
        };
        Model { datatype: basic.into(), elements, bounds: Some((0, extent)), explicit: false, alignment }
    }

    fn structure(rng: &mut Rng, depth: usize, first: Model) -> Model {
        let mut fields = vec![(1, rng.isize(-9..9), first)];
        for _ in 0..rng.usize(0..4) {
            let depth = rng.usize(0..depth);
            fields.push((rng.usize(0..3), rng.isize(-50..200), Model::random(rng, depth)));
        }
        rng.shuffle(&mut fields);
        let typed: Vec<_> =
            fields.iter().map(|(length, place, item)| (*length, *place, item.datatype.clone())).collect();
        Model::joined(Datatype::structure(&typed).unwrap(), fields.iter().map(|field| (field.0, field.1, &field.2)))
    }

    /// A subarray or a distributed array, by asking of each index whether it belongs.
    fn array(&self, rng: &mut Rng) -> Model {
        let most = if self.elements.len() > 40 { 2 } else { 7 };
        let sizes: Vec<_> = (0..rng.usize(1..=3)).map(|_| rng.usize(1..=most)).collect();
        let order = if rng.bool() { Order::C } else { Order::Fortran };
        let (made, mut wanted): (_, Vec<Vec<bool>>) = if rng.bool() {
            let lengths: Vec<_> = sizes.iter().map(|size| rng.usize(0..=*size)).collect();
            let starts: Vec<_> =
                sizes.iter().zip(&lengths).map(|(size, length)| rng.usize(0..=size - length)).collect();
            let mask = |axis: usize| (0..sizes[axis]).map(|at| at.wrapping_sub(starts[axis]) < lengths[axis]).collect();
            (self.datatype.subarray(&sizes, &lengths, &starts, order), (0..sizes.len()).map(mask).collect())
        } else {
            let mut group = 1;
            let mut rank = 0;
            let mut axes = Vec::new();
            let mut wanted = Vec::new();
            for &size in &sizes {
                let processes = rng.usize(1..4);
                let chosen = rng.usize(1..4);
                let place = rng.usize(0..processes);
                let share = size.div_ceil(processes);
                let (distribution, length) = match rng.u8(0..5) {
                    0 => (Distribution::None, size),
                    1 => (Distribution::Block(None), share),
                    2 => (Distribution::Block(Some(share + chosen)), share + chosen),
                    3 => (Distribution::Cyclic(None), 1),
                    _ => (Distribution::Cyclic(Some(chosen)), chosen),
                };
                (group, rank) = (group * processes, rank * processes + place);
                axes.push(Axis { size, processes, distribution });
                wanted.push((0..size).map(|at| at / length % processes == place).collect());
            }
            (self.datatype.darray(group, rank, &axes, order), wanted)
        };
        if order == Order::C {
            wanted.reverse();
        }
        let all: Vec<bool> = wanted
            .iter()
            .fold(vec![true], |inner, axis| axis.iter().flat_map(|a| inner.iter().map(move |b| a & b)).collect());
        let blocks = (0..).zip(&all).filter(|(_, wanted)| **wanted).map(|(at, _)| (1, at * self.extent(), self));
        Model {
            bounds: Some((0, all.len() as isize * self.extent())),
            explicit: true,
            ..Model::joined(made.unwrap(), blocks)
        }
    }

    fn joined<'a>(datatype: Datatype, blocks: impl Iterator<Item = (usize, isize, &'a Model)>) -> Model {
        let copies = |(length, place, item): (usize, isize, &'a Model)| {
            (0..length as isize).map(move |index| (place + index * item.extent(), item))
        };
        let copies: Vec<_> = blocks.flat_map(copies).collect();
        let elements =
            copies.iter().flat_map(|(by, item)| item.elements.iter().map(move |(at, size)| (at + by, *size)));
        let explicit = copies.iter().any(|(_, item)| item.explicit);
        let alignment = copies.iter().map(|(_, item)| item.alignment).max().unwrap_or(1);
        let deciding = copies.iter().filter(|(_, item)| item.explicit == explicit);
        let moved = deciding.filter_map(|(by, item)| item.bounds.map(|(low, high)| (low + by, high + by)));
        let mut bounds = moved.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        while let Some((_, high)) = bounds.as_mut().filter(|(low, high)| !explicit && (high - low) % alignment != 0) {
            *high += 1;
        }
        Model { datatype, elements: elements.collect(), bounds, explicit, alignment }
    }
}
