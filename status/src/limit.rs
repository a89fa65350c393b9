//! How much one check may find. Every later read of the status pays for all of it.

use crate::Item;

/// The most items that one group may have.
pub const MOST_ITEMS: usize = 100_000;
/// In bytes, for an item's id, name and versions. The longest path fits twice.
const LONGEST_ITEM: usize = 16 << 10;
/// In bytes, for all of a group's items.
const MOST_TEXT: usize = 32 << 20;
/// In characters. A longer reason is cut, since nothing is looked up by it.
pub(crate) const LONGEST_REASON: usize = 2000;

/// Fails, with the cause, if `items` are more than a status can hold.
pub(crate) fn check(items: &[Item]) -> Result<(), String> {
    if items.len() > MOST_ITEMS {
        return Err("its check found more than the limit of 100,000 items".to_owned());
    }
    let mut total = 0;
    for item in items {
        let size = item.id.len() + item.name.len() + length(&item.from) + length(&item.to);
        if size > LONGEST_ITEM {
            return Err("its check found an item longer than the limit of 16 KiB".to_owned());
        }
        total += size + length(&item.reason).min(LONGEST_REASON);
    }
    if total > MOST_TEXT {
        return Err("its check found more than the limit of 32 MiB of text".to_owned());
    }
    Ok(())
}

fn length(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fifty_thousand_long_paths_fit_and_too_much_text_does_not() {
        let items = |count, length| vec![Item::new("links", "x".repeat(length)); count];
        assert_eq!(check(&items(50_000, 300)), Ok(()));
        assert!(check(&items(5_000, 4_000)).unwrap_err().contains("32 MiB"));
    }
}
