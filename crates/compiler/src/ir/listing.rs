//! The IR as text, for `-XX:PrintCode` and the snapshots.

use super::{Cfg, Graph, Value};
use std::fmt::{Display, Formatter, Result};

impl Graph {
    fn list(&self, values: &[Value]) -> String {
        let name = |&value: &Value| match self[value].op {
            op if op.is_constant() => format!("{op:?}"),
            op if self[value].is_deferred => format!("({op:?} {})", self.list(&self[value].args)),
            _ => value.to_string(),
        };
        values.iter().map(name).collect::<Vec<_>>().join(", ")
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for id in Cfg::new(self).order {
            let block = &self[id];
            writeln!(out, "{id}({}){}:", self.list(&block.params), if block.is_cold { " cold" } else { "" })?;
            for &value in &block.nodes {
                let node = &self[value];
                let (own, saved) = node.args.split_at(node.op.exit().map_or(node.args.len(), |(_, first)| first));
                let result = node.kind.map(|kind| format!("{value}: {kind:?} = ")).unwrap_or_default();
                let saved = if saved.is_empty() { String::new() } else { format!(" [{}]", self.list(saved)) };
                writeln!(out, "    {}{saved}", format!("{result}{:?} {}", node.op, self.list(own)).trim_end())?;
            }
            let targets: String = block.targets.iter().map(|target| format!(" {target}")).collect();
            let arrow = if targets.is_empty() { "" } else { " ->" };
            writeln!(out, "    {}{arrow}{targets}", format!("{:?} {}", block.end, self.list(&block.args)).trim_end())?;
        }
        Ok(())
    }
}
