//! Man pages: one for each command.

use std::fs;
use std::path::PathBuf;

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use dot_tree::text::counted;
use dot_tree::{Access, Command, OrFail, Output, Page, Result, Tool};
use schemars::JsonSchema;
use serde::Serialize;

use super::{EXIT_CODES, Topic, topics};
use crate::Cx;

/// The format demands one. A real date would make every page differ from day to day.
const DATE: &str = "2027-01-01";

/// Write a man page for each command
#[derive(clap::Args)]
struct Write {
    /// The folder to write them to
    dir: PathBuf,
}

#[derive(Serialize, JsonSchema)]
struct Written {
    pages: Vec<String>,
}

pub(crate) fn command() -> Command<()> {
    let preview =
        |_: &Cx, Write { dir }: &Write| Ok(format!("Write the man pages to {}", dir.display()));
    Command::action("man", Access::Write, preview, write)
        .people_only()
        .despite_broken_config()
        .unrecorded()
        .example("man1")
}

fn write(cx: &Cx, Write { dir }: Write) -> Result<Written> {
    let write = |(name, text): (String, String)| {
        fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join(&name), text)).map(|()| name)
    };
    Ok(Written {
        pages: pages(cx.tool())?
            .into_iter()
            .map(write)
            .collect::<Result<_, _>>()
            .or_fail(format_args!("write to {}", dir.display()))?,
    })
}

/// Each page's file name and text.
pub(crate) fn pages(tool: &Tool) -> Result<Vec<(String, String)>> {
    topics(tool)
        .iter()
        .map(|topic| {
            Ok((
                format!("{}.1", topic.words.join("-")),
                page(tool, topic).or_fail("render a man page")?,
            ))
        })
        .collect()
}

fn page(tool: &Tool, topic: &Topic<'_>) -> std::io::Result<String> {
    let man = Man::new(topic.command.clone())
        .title(topic.words.join("-").to_uppercase())
        .date(DATE)
        .source(format!("{} {}", tool.name, tool.version));
    let mut text = Vec::new();
    man.render_title(&mut text)?;
    man.render_name_section(&mut text)?;
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    if topic.command.has_subcommands() {
        man.render_subcommands_section(&mut text)?;
    }

    let mut roff = Roff::new();
    if let Some(access) = topic.access() {
        roff.control("SH", ["ACCESS"]).text([roman(access)]);
    }
    roff.control("SH", ["EXIT STATUS"]);
    for (code, meaning) in EXIT_CODES {
        roff.control("TP", []).text([bold(code.to_string())]).text([roman(meaning)]);
    }
    if !topic.examples().is_empty() {
        roff.control("SH", ["EXAMPLES"]).control("nf", []);
        for example in topic.examples() {
            roff.text([roman(example)]);
        }
        roff.control("fi", []);
    }
    roff.to_writer(&mut text)?;
    Ok(tidy(&String::from_utf8_lossy(&text)))
}

/// Drops what mandoc calls redundant, and folds lines to the width that it asks for.
fn tidy(page: &str) -> String {
    let mut lines: Vec<&str> = Vec::new();
    for line in page.lines().map(str::trim_end) {
        let repeated_prelude =
            (line.starts_with(".ie ") || line.starts_with(".el ")) && lines.contains(&line);
        let idle_break =
            line == ".br" && lines.last().is_some_and(|last| ["", ".br"].contains(last));
        if line.is_empty() && lines.last() == Some(&".br") {
            lines.pop();
        }
        if !repeated_prelude && !idle_break {
            lines.push(line);
        }
    }
    let options = || {
        textwrap::Options::new(56)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
    };
    let fold = |(index, line): (usize, &&str)| match line.starts_with('.')
        || lines[..index].last() == Some(&".TP")
        || lines[..index].contains(&".nf")
    {
        true => format!("{line}\n"),
        false => textwrap::wrap(line, options())
            .iter()
            .map(|part| {
                format!("{}{part}\n", if part.starts_with(['.', '\'']) { "\\&" } else { "" })
            })
            .collect(),
    };
    lines.iter().enumerate().map(fold).collect()
}

impl Output for Written {
    fn show(&self, page: &mut Page) {
        page.line(format!("Wrote {}.", counted(self.pages.len(), "page", "pages")));
    }
}
