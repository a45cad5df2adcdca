//! Which items are linked, directly or through others.

/// Partitions `0..count` into the classes that `links` join, each in order.
pub fn connected(count: usize, links: impl IntoIterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    fn leader(parents: &mut [usize], mut item: usize) -> usize {
        while parents[item] != item {
            parents[item] = parents[parents[item]];
            item = parents[item];
        }
        item
    }
    let mut parents: Vec<usize> = (0..count).collect();
    for (a, b) in links {
        let (a, b) = (leader(&mut parents, a), leader(&mut parents, b));
        parents[a.max(b)] = a.min(b);
    }
    let mut classes = vec![Vec::new(); count];
    for item in 0..count {
        classes[leader(&mut parents, item)].push(item);
    }
    classes.retain(|class| !class.is_empty());
    classes
}
