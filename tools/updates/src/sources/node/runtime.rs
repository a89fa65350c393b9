//! The Node that global packages run on.

use std::path::PathBuf;

use dot_tree::Result;
use serde::{Deserialize, Serialize};

use crate::Cx;
use crate::memory::{Lesson, Topic, is_same_file};
use crate::registry::npm::Runtime;

const QUERY: &str = "
process.report.excludeNetwork = true
const libc = process.report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl'
const runtime = {node: process.versions.node, os: process.platform, cpu: process.arch, libc}
JSON.stringify({file: process.execPath, runtime})";

#[derive(Serialize, Deserialize)]
pub(super) struct Node {
    /// The program itself, behind any shim.
    pub(super) file: PathBuf,
    pub(super) runtime: Runtime,
}

impl Node {
    pub(super) fn find(cx: &Cx) -> Result<Self> {
        let Some(found) = cx.find("node") else { return Ok(Node::absent()) };
        let topic = Topic { name: "node", programs: std::slice::from_ref(&found), variables: &[] };
        topic.recall(cx, || {
            let node: Node = cx.program(&found).args(["--print", QUERY]).read()?.json()?;
            Ok(Lesson { lasting: is_same_file(&found, &node.file), ..Lesson::of(node) })
        })
    }

    /// bun and pnpm can do without one.
    fn absent() -> Self {
        let cpu = match std::env::consts::ARCH {
            "x86_64" => "x64",
            "aarch64" => "arm64",
            other => other,
        };
        let os = std::env::consts::OS.to_owned();
        Node {
            file: PathBuf::new(),
            runtime: Runtime { os, cpu: cpu.to_owned(), ..Runtime::default() },
        }
    }

    pub(super) fn version(cx: &Cx) -> Result<String> {
        Ok(Node::find(cx)?.runtime.node.unwrap_or_default())
    }
}
