//! Keeping a result small enough for an agent's context, without breaking its schema.

use serde_json::Value;

/// The key that says what was left out.
pub(super) const NOTE: &str = "omitted";
/// Some clients cut the middle out of anything much longer.
pub(super) const MOST_BYTES: usize = 9500;
const PLACES_NAMED: usize = 4;

#[derive(Clone, Copy)]
struct Limits {
    /// For lists that are in no other list, such as the groups of a status.
    outer: usize,
    inner: usize,
    text: usize,
}

/// `whole` with its longest lists and texts cut short, and what was cut.
pub(super) fn shorten(whole: &Value) -> (Value, String) {
    // Details go first, then whole entries, and texts last.
    let inner = [100, 60, 40, 25, 15, 8, 4].map(|inner| Limits { outer: 100, inner, text: 4000 });
    let outer = [40, 20, 10, 5, 2].map(|outer| Limits { outer, inner: 3, text: 1000 });
    let attempt = |limits| {
        let mut cuts = Vec::new();
        (cut(whole, limits, false, "", &mut cuts), cuts)
    };
    let fitting = inner
        .into_iter()
        .chain(outer)
        .map(attempt)
        .find(|(value, _)| value.to_string().len() <= MOST_BYTES - 500);
    let (value, cuts) =
        fitting.unwrap_or_else(|| attempt(Limits { outer: 1, inner: 1, text: 100 }));
    let more = if cuts.len() > PLACES_NAMED { ", and more" } else { "" };
    (value, format!("Only shown: {}{more}.", cuts[..cuts.len().min(PLACES_NAMED)].join(", ")))
}

fn cut(value: &Value, limits: Limits, in_list: bool, place: &str, cuts: &mut Vec<String>) -> Value {
    match value {
        Value::Object(keys) => keys
            .iter()
            .map(|(key, inner)| {
                (key.clone(), cut(inner, limits, in_list, &format!("{place}.{key}"), cuts))
            })
            .collect(),
        Value::Array(entries) => {
            let limit = if in_list { limits.inner } else { limits.outer };
            if entries.len() > limit {
                cuts.push(format!("{limit} of {} in {place}", entries.len()));
            }
            entries
                .iter()
                .take(limit)
                .enumerate()
                .map(|(index, entry)| cut(entry, limits, true, &format!("{place}[{index}]"), cuts))
                .collect()
        }
        Value::String(text) if text.len() > limits.text => {
            cuts.push(format!("the start of {place}"));
            format!("{}…", &text[..text.floor_char_boundary(limits.text)]).into()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default() })]

        #[test]
        fn any_result_fits_and_keeps_its_shape(groups in 1usize..60, items in 1usize..200, text in "\\PC{1,9}", length in 1usize..300) {
            let whole = json!({"count": 7, "groups": vec![json!({"title": text.repeat(length), "items": vec![json!({"name": text}); items]}); groups]});
            let (short, _) = shorten(&whole);
            prop_assert!(short.to_string().len() <= MOST_BYTES);
            prop_assert_eq!((&short["count"], &short["groups"][0]["items"][0]), (&whole["count"], &whole["groups"][0]["items"][0]));
        }
    }
}
