//! Reading a package's page of the simple index, in its JSON and its HTML form.

use std::collections::HashMap;

use jiff::Timestamp;
use pep440_rs::Version;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::normalized;

const SOURCE_ENDINGS: [&str; 5] = [".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz"];

/// A wheel or a source package.
#[derive(Debug, Deserialize)]
pub(super) struct File {
    #[serde(rename = "filename")]
    pub(super) name: String,
    #[serde(rename = "requires-python")]
    pub(super) requires_python: Option<String>,
    #[serde(default, deserialize_with = "flag_or_reason")]
    pub(super) yanked: bool,
    /// Left as text, since few of a page's thousands are ever compared.
    #[serde(rename = "upload-time")]
    pub(super) uploaded: Option<String>,
}

impl File {
    pub(super) fn uploaded(&self) -> Option<Timestamp> {
        self.uploaded.as_ref()?.parse().ok()
    }

    /// The version in its name, if it is a file of `project`.
    fn version(&self, project: &str) -> Option<&str> {
        // Separators differ between files, but seldom the length of the name.
        let (name, rest) = self.name.split_at_checked(project.len())?;
        let same =
            |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b) || (b == b'-' && b"_.".contains(&a));
        if !name.bytes().zip(project.bytes()).all(same) {
            return None;
        }
        let rest = rest.strip_prefix('-')?;
        if rest.ends_with(".whl") {
            return rest.split('-').next();
        }
        SOURCE_ENDINGS.iter().find_map(|ending| rest.strip_suffix(ending))
    }
}

/// The releases of `project` on its page. `None` if there is not one, as on a login page.
pub(super) fn releases(page: &[u8], project: &str) -> Option<Vec<(Version, Vec<File>)>> {
    debug_assert_eq!(project, normalized(project));
    let files = if page.trim_ascii_start().starts_with(b"{") {
        json_files(page)?
    } else {
        html_files(&String::from_utf8_lossy(page))?
    };
    let mut by_version: HashMap<String, Vec<File>> = HashMap::new();
    for file in files {
        if let Some(version) = file.version(project) {
            by_version.entry(version.to_owned()).or_default().push(file);
        }
    }
    let parsed =
        by_version.into_iter().filter_map(|(text, files)| Some((text.parse().ok()?, files)));
    Some(parsed.collect::<Vec<_>>()).filter(|releases| !releases.is_empty())
}

fn json_files(page: &[u8]) -> Option<Vec<File>> {
    #[derive(Deserialize)]
    struct Page {
        files: Vec<File>,
    }
    Some(serde_json::from_slice::<Page>(page).ok()?.files)
}

fn html_files(page: &str) -> Option<Vec<File>> {
    // The newest releases come last, so a page that was cut short looks like good news.
    let lower = page.to_ascii_lowercase();
    let opens = lower.contains("<html") || lower.contains("<body");
    let closes = lower.contains("</html") || lower.contains("</body");
    if (opens && !closes) || !page.trim_end().ends_with('>') {
        return None;
    }
    let dom = tl::parse(page, tl::ParserOptions::default()).ok()?;
    let tags = dom.nodes().iter().filter_map(tl::Node::as_tag);
    let links = tags.filter(|tag| tag.name().as_bytes().eq_ignore_ascii_case(b"a"));
    let file = |link: &tl::HTMLTag| {
        let attribute = |name: &'static str| {
            let value = link.attributes().get(name)??.as_utf8_str();
            Some(html_escape::decode_html_entities(&value).into_owned())
        };
        let href = attribute("href")?;
        let name = href.split(['#', '?']).next()?.rsplit('/').next()?;
        Some(File {
            name: percent_decode_str(name).decode_utf8_lossy().into_owned(),
            requires_python: attribute("data-requires-python"),
            yanked: link.attributes().contains("data-yanked"),
            uploaded: attribute("data-upload-time"),
        })
    };
    Some(links.filter_map(file).collect())
}

fn flag_or_reason<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    Ok(!matches!(Value::deserialize(input)?, Value::Bool(false) | Value::Null))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const HTML: &str = r#"<!DOCTYPE html><html><body>
<a href="../../p/My_Tool-1.0.tar.gz#sha256=0">My_Tool-1.0.tar.gz</a><br/>
<a href="/p/my_tool_extra-9.0-py3-none-any.whl">a neighbour</a><br/>
<a data-requires-python="&gt;=3.9" href="/p/my.tool-1%212.0-py3-none-any.whl?x=1" data-yanked>x</a>
</body></html>"#;
    const JSON: &str = r#"{"files": [{"filename": "my-tool-1.0.zip", "yanked": false},
{"filename": "my_tool-1!2.0-py3-none-any.whl", "requires-python": ">=3.9", "yanked": "broken"}]}"#;

    #[test]
    fn both_forms_give_the_same_releases() {
        for page in [HTML, JSON] {
            let mut releases = releases(page.as_bytes(), "my-tool").unwrap();
            releases.sort_by(|(a, _), (b, _)| a.cmp(b));
            let describe = |(version, files): &(Version, Vec<File>)| {
                format!("{version} {:?} {}", files[0].requires_python, files[0].yanked)
            };
            let described: Vec<String> = releases.iter().map(describe).collect();
            assert_eq!(described, ["1.0 None false", "1!2.0 Some(\">=3.9\") true"]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_page_that_was_cut_short_never_gives_fewer_releases(length in 0..HTML.len()) {
            for page in [&HTML[..length], &JSON[..length % JSON.len()]] {
                if let Some(releases) = releases(page.as_bytes(), "my-tool") {
                    prop_assert_eq!(releases.len(), 2);
                }
            }
        }
    }
}
