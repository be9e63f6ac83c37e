//! Finds which of many strings occur in a name, in a time that does not grow with their number.

/// A prefix tree of keys, each with the numbers that were filed under it.
pub struct Trie {
    /// The first is the root, so 0 also serves as "no node".
    nodes: Vec<Node>,
    /// The root's children by byte: most places in a name start no key.
    starts: Box<[u32; 256]>,
    /// Lists of numbers, after an empty one that most nodes share.
    filed: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    byte: u8,
    child: u32,
    sibling: u32,
    filed: u32,
}

#[inline(always)]
fn child(nodes: &[Node], starts: &[u32; 256], parent: usize, byte: u8) -> usize {
    if parent == 0 {
        return starts[byte as usize] as usize;
    }
    let mut node = nodes[parent].child as usize;
    while node != 0 && nodes[node].byte != byte {
        node = nodes[node].sibling as usize;
    }
    node
}

impl Trie {
    pub fn new() -> Self {
        Self { nodes: vec![Node::default()], starts: Box::new([0; 256]), filed: vec![Vec::new()] }
    }

    pub fn insert(&mut self, key: &str, number: usize) {
        let mut node = 0;
        for &byte in key.as_bytes() {
            let parent = node;
            node = child(&self.nodes, &self.starts, parent, byte);
            if node == 0 {
                node = self.nodes.len();
                let link = match parent {
                    0 => &mut self.starts[byte as usize],
                    _ => &mut self.nodes[parent].child,
                };
                let sibling = std::mem::replace(link, node as u32);
                self.nodes.push(Node { byte, child: 0, sibling, filed: 0 });
            }
        }
        if self.nodes[node].filed == 0 {
            self.nodes[node].filed = self.filed.len() as u32;
            self.filed.push(Vec::new());
        }
        self.filed[self.nodes[node].filed as usize].push(number);
    }

    /// The numbers filed under exactly this key.
    pub fn get(&self, key: &str) -> &[usize] {
        let (nodes, mut node, mut rest) = (self.nodes.as_slice(), 0, key.as_bytes());
        while let [byte, tail @ ..] = rest {
            node = child(nodes, &self.starts, node, *byte);
            if node == 0 {
                return &[];
            }
            rest = tail;
        }
        &self.filed[nodes[node].filed as usize]
    }

    /// The first number that `accept` takes, of those whose keys occur anywhere in `text`.
    pub fn find_in(&self, text: &str, accept: &dyn Fn(usize) -> bool) -> Option<usize> {
        let nodes = self.nodes.as_slice();
        let accepted = |node: usize| {
            self.filed[nodes[node].filed as usize].iter().copied().find(|number| accept(*number))
        };
        let mut suffix = text.as_bytes();
        while let [_, shorter @ ..] = suffix {
            let (mut node, mut rest) = (0, suffix);
            while let [byte, tail @ ..] = rest {
                node = child(nodes, &self.starts, node, *byte);
                if node == 0 {
                    break;
                }
                if nodes[node].filed != 0
                    && let Some(number) = accepted(node)
                {
                    return Some(number);
                }
                rest = tail;
            }
            suffix = shorter;
        }
        // The empty key occurs in every text.
        if nodes[0].filed == 0 { None } else { accepted(0) }
    }
}
