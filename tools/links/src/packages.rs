//! Which packages this machine has, where the config does not list them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dot_tree::{Item, Result, quote};

use crate::layout::{Package, WHOLE, renamed, same_file};
use crate::{Cx, ID, Layout, ledger};

/// Hidden files that any folder may have, and that say nothing of what it is for.
const LITTER: [&str; 4] = [".DS_Store", ".gitkeep", ".keep", ".gitattributes"];

pub(crate) struct Selection {
    pub(crate) packages: Vec<Package>,
    /// The folders that nobody has asked for, or ruled out.
    pub(crate) left_out: Vec<String>,
}

impl Selection {
    /// The packages that are `named`; with none named, those of the config; or else this machine's.
    pub(crate) fn of(cx: &Cx, layout: &Layout, named: &[String]) -> Result<Self> {
        let listed = if named.is_empty() { cx.config.packages.as_deref() } else { Some(named) };
        if let Some(names) = listed {
            return Ok(Selection { packages: layout.packages(names)?, left_out: Vec::new() });
        }
        let mut own = ledger::packages(cx)?;
        own.extend(linked(layout, None));
        // A new machine has the config linked before anything else.
        let config = cx.dirs().config_file.as_path();
        let is_new_machine = linked(layout, Some(config)).next().is_none();

        let mut selection = Selection { packages: Vec::new(), left_out: Vec::new() };
        for name in &layout.names {
            if name == WHOLE || own.contains(name) || (is_new_machine && has_dotfile(layout, name)?)
            {
                selection.packages.push(layout.package(name)?);
            } else {
                selection.left_out.push(name.clone());
            }
        }
        Ok(selection)
    }

    /// What a status lists, and does not count.
    pub(crate) fn left_out_items(&self, cx: &Cx) -> Vec<Item> {
        let item = |name: &String| {
            let command = format!("{} links apply {}", cx.tool().name, quote(name));
            Item::new(ID, format!("{name}/")).hold(format!("not linked here; `{command}` links it"))
        };
        self.left_out.iter().map(item).collect()
    }
}

/// The names of the packages that have a link, other than the one at `except`.
pub(crate) fn linked<'a>(
    layout: &'a Layout,
    except: Option<&'a Path>,
) -> impl Iterator<Item = String> + 'a {
    let has_link = move |name: &&String| {
        let search = Search { layout, package: name, except };
        search.finds_link(&PathBuf::new(), &layout.target)
    };
    layout.names.iter().filter(has_link).cloned()
}

/// Keeps the ledger's packages in step with a change to links.
pub(crate) struct Tally {
    layout: Layout,
    linked_before: BTreeSet<String>,
}

impl Tally {
    /// Call it before linking `items`, so that the next run finishes one that is killed.
    pub(crate) fn begin<'a>(
        cx: &Cx,
        items: impl Iterator<Item = &'a Item>,
    ) -> Result<Option<Self>> {
        // An undo works without the repo.
        let Ok(layout) = Layout::read(cx) else { return Ok(None) };
        let owners: BTreeSet<&String> = items.filter_map(|item| item.to.as_ref()).collect();
        ledger::add_packages(cx, layout.names.iter().filter(|name| owners.contains(name)))?;
        let linked_before = linked(&layout, None).collect();
        Ok(Some(Tally { layout, linked_before }))
    }

    /// A package whose last link was just taken away is no longer this machine's.
    pub(crate) fn end(self, cx: &Cx) -> Result<()> {
        let linked_now: BTreeSet<String> = linked(&self.layout, None).collect();
        ledger::forget_packages(cx, self.linked_before.difference(&linked_now))
    }
}

struct Search<'a> {
    layout: &'a Layout,
    package: &'a str,
    except: Option<&'a Path>,
}

impl Search<'_> {
    /// Looks in the package's folder `inside`, whose place is the folder `place`.
    fn finds_link(&self, inside: &Path, place: &Path) -> bool {
        let root = self.layout.dir.join(self.package);
        let children = self.layout.files.children(&root.join(inside)).unwrap_or_default();
        children.into_iter().any(|child| {
            let inside = inside.join(&child.name);
            let mut places = renamed(&child.name).into_iter().chain([child.name.clone()]);
            places.any(|name| {
                let place = place.join(name);
                match place.read_link() {
                    Ok(_) if self.except.is_some_and(|except| same_file(except, &place)) => false,
                    Ok(_) if same_file(&place, &root.join(&inside)) => true,
                    Ok(link) if self.layout.is_stranded(&place, &link, self.package, &inside) => {
                        true
                    }
                    _ => child.is_folder && place.is_dir() && self.finds_link(&inside, &place),
                }
            })
        })
    }
}

/// Whether linking it would put a hidden path in home, as wallpapers and notes would not.
fn has_dotfile(layout: &Layout, name: &str) -> Result<bool> {
    if !layout.targets_home() {
        return Ok(true);
    }
    let package = layout.package(name)?;
    Ok(layout.files.names(&package.root).any(|stored| {
        let is_renamed = package.renames && renamed(&stored).is_some();
        let stored = stored.to_string_lossy();
        (is_renamed || stored.starts_with('.'))
            && !LITTER.contains(&stored.as_ref())
            && !layout.ignores(&package, &format!("/{stored}"))
    }))
}
