//! Collectives on one vector.

use tutti_base::Result;

use super::pipeline::{self, Stages};
use crate::args::Kind;
use crate::operands::{NOTHING, Operands, Parts};
use crate::port::{self, Levels, Port};

pub(super) async fn barrier<P: Port>(levels: Levels<'_, P>) -> Result {
    let stages = Stages {
        before: Some(Operands::new(Kind::Gather, &NOTHING, &NOTHING, Parts::Even(0))),
        between: Operands::barrier(),
        after: Some(Operands::bcast(&NOTHING)),
    };
    pipeline::run(levels, Operands::barrier(), stages).await
}

pub(super) async fn bcast<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let root = levels.layout.place(call.root);
    let leader_needs_data = root.index != 0 && root.node == levels.layout.place(levels.whole.rank()).node;
    let stages = Stages {
        before: leader_needs_data.then(|| call.at_root(root.index)),
        between: call.at_root(root.node),
        after: (!leader_needs_data).then(|| call.at_root(0)),
    };
    pipeline::run(levels, call, stages).await
}

pub(super) async fn reduce<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let me = levels.whole.rank();
    let root = levels.layout.place(call.root);
    let sum = match levels.leaders {
        Some(_) if me == call.root => call.receive.clone(),
        Some(leaders) => leaders.scratch(call.send.len()),
        None => NOTHING.clone(),
    };
    let stages = Stages {
        before: Some(Operands { receive: &sum, root: 0, ..call }),
        between: Operands { send: &sum, receive: &sum, root: root.node, ..call },
        after: None,
    };
    pipeline::run(levels, call, stages).await?;
    match root.index {
        0 => Ok(()),
        index if me == levels.layout.leader(root.node) => port::send(levels.inner, index, &sum).await,
        _ if me == call.root => port::receive(levels.inner, 0, call.receive).await,
        _ => Ok(()),
    }
}

pub(super) async fn allreduce<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let stages = Stages {
        before: Some(Operands { kind: Kind::Reduce, ..call }),
        between: Operands { send: call.receive, ..call },
        after: Some(Operands::bcast(call.receive)),
    };
    pipeline::run(levels, call, stages).await
}

/// Each rank scans within its node, and puts the sum of all earlier nodes before that.
pub(super) async fn scan<P: Port>(levels: Levels<'_, P>, call: Operands<'_>) -> Result {
    let Levels { inner, leaders, .. } = levels;
    let len = call.send.len();
    let is_first_node = levels.layout.place(levels.whole.rank()).node == 0;
    let sum = inner.scratch(if leaders.is_some() { len } else { 0 });
    let prefix = inner.scratch(if is_first_node { 0 } else { len });
    let stages = Stages {
        before: Some(Operands { kind: Kind::Reduce, receive: &sum, ..call }),
        between: Operands { kind: Kind::Exscan, send: &sum, receive: &prefix, ..call },
        after: (!is_first_node).then(|| Operands::bcast(&prefix)),
    };
    pipeline::run(levels, call, stages).await?;
    inner.run(call).await?;
    if is_first_node {
        return Ok(());
    }
    if call.kind == Kind::Exscan && inner.rank() == 0 {
        inner.copy(&prefix, call.receive);
    } else {
        inner.reduce(call.reducer(), &prefix, call.receive, call.receive);
    }
    Ok(())
}
