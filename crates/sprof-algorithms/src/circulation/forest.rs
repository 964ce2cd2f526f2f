//! Link-cut trees (Sleator and Tarjan) whose arcs have a cost and carry flow.
//!
//! Each tree is divided into paths, and each path is a splay tree of its nodes and arcs in order.
//! All operations take amortized logarithmic time.

use super::network::{Cost, Node};

/// An arc or a path, seen in one direction.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub cost: Cost,
    /// How much more can flow in this direction.
    pub room_ahead: u128,
    pub room_back: u128,
}

impl Stretch {
    /// A node, or no path at all. No flow comes near its room.
    const FREE: Self = Self { cost: 0, room_ahead: 1 << 126, room_back: 1 << 126 };

    fn reversed(self) -> Self {
        Self { cost: -self.cost, room_ahead: self.room_back, room_back: self.room_ahead }
    }

    fn join(self, other: Self) -> Self {
        Self {
            cost: self.cost + other.cost,
            room_ahead: self.room_ahead.min(other.room_ahead),
            room_back: self.room_back.min(other.room_back),
        }
    }

    fn send(&mut self, amount: i128) {
        self.room_ahead = self.room_ahead.wrapping_add_signed(-amount);
        self.room_back = self.room_back.wrapping_add_signed(amount);
    }
}

/// The nodes come first, then the arcs.
type ItemId = u32;
const NONE: ItemId = ItemId::MAX;
const BEFORE: usize = 0;
const AFTER: usize = 1;

#[derive(Clone, Copy)]
struct Item {
    /// In the splay tree or, for its root, the item that the path hangs from.
    parent: ItemId,
    children: [ItemId; 2],
    own: Stretch,
    /// Of the whole splay subtree.
    total: Stretch,
    /// Whether an arc's tail comes before its head.
    points_ahead: bool,
    /// What the children have yet to be told: first to turn round, then to carry more flow.
    owes_reversal: bool,
    owed_flow: i128,
}

impl Item {
    fn alone(own: Stretch) -> Self {
        Self {
            parent: NONE,
            children: [NONE; 2],
            own,
            total: own,
            points_ahead: true,
            owes_reversal: false,
            owed_flow: 0,
        }
    }

    fn reverse(&mut self) {
        self.children.reverse();
        (self.own, self.total) = (self.own.reversed(), self.total.reversed());
        self.points_ahead ^= true;
        self.owes_reversal ^= true;
        self.owed_flow = -self.owed_flow;
    }

    fn send(&mut self, amount: i128) {
        self.own.send(amount);
        self.total.send(amount);
        self.owed_flow += amount;
    }
}

pub(super) struct Forest {
    items: Vec<Item>,
    first_arc: ItemId,
    ancestors: Vec<ItemId>,
}

/// The way through a tree from one node to another.
pub(super) struct Path<'f> {
    forest: &'f mut Forest,
    root: ItemId,
}

impl Path<'_> {
    pub fn stretch(&self) -> Stretch {
        self.forest.item(self.root).total
    }

    pub fn reverse(&mut self) {
        self.forest.item_mut(self.root).reverse();
    }

    pub fn send(&mut self, amount: u128) {
        self.forest.item_mut(self.root).send(amount.cast_signed());
    }

    /// Removes an arc with the least room ahead. Returns it, and whether it points ahead.
    pub fn cut_at_bottleneck(self) -> (usize, bool) {
        let least = self.stretch().room_ahead;
        let Self { forest, root: mut id } = self;
        while forest.item(id).own.room_ahead != least {
            forest.settle(id);
            let [before, after] = forest.item(id).children;
            let is_before = before != NONE && forest.item(before).total.room_ahead == least;
            id = if is_before { before } else { after };
        }
        forest.splay(id);
        // An arc is never at the end of a path between nodes.
        for child in forest.item(id).children {
            forest.item_mut(child).parent = NONE;
        }
        ((id - forest.first_arc) as usize, forest.item(id).points_ahead)
    }
}

impl Forest {
    /// Nodes that no arc links yet.
    pub fn new(nodes: usize, arcs: usize) -> Self {
        let items = vec![Item::alone(Stretch::FREE); nodes + arcs];
        Self { items, first_arc: nodes as ItemId, ancestors: Vec::new() }
    }

    /// Joins two trees by an arc.
    pub fn link(&mut self, arc: usize, [tail, head]: [Node; 2], stretch: Stretch) {
        let id = self.first_arc + arc as ItemId;
        self.make_root(head);
        self.item_mut(head).parent = id;
        *self.item_mut(id) = Item { parent: tail, ..Item::alone(stretch) };
    }

    /// A linked arc, from its tail to its head.
    pub fn arc(&mut self, arc: usize) -> Stretch {
        let id = self.first_arc + arc as ItemId;
        self.splay(id);
        let item = self.item(id);
        if item.points_ahead { item.own } else { item.own.reversed() }
    }

    /// Both nodes must be in the same tree.
    pub fn path(&mut self, from: Node, to: Node) -> Path<'_> {
        self.make_root(from);
        self.expose(to);
        Path { forest: self, root: to }
    }

    fn item(&self, id: ItemId) -> &Item {
        &self.items[id as usize]
    }

    fn item_mut(&mut self, id: ItemId) -> &mut Item {
        &mut self.items[id as usize]
    }

    fn make_root(&mut self, id: ItemId) {
        self.expose(id);
        self.item_mut(id).reverse();
    }

    /// Makes the way from the tree's root to an item one path, with the item at its top.
    fn expose(&mut self, id: ItemId) {
        let (mut below, mut current) = (NONE, id);
        while current != NONE {
            self.splay(current);
            self.item_mut(current).children[AFTER] = below;
            self.recount(current);
            (below, current) = (current, self.item(current).parent);
        }
        self.splay(id);
    }

    /// An item's parent in its splay tree, and which child it is.
    fn place(&self, id: ItemId) -> Option<(ItemId, usize)> {
        let parent = self.item(id).parent;
        let children = self.items.get(parent as usize)?.children;
        [BEFORE, AFTER].into_iter().find(|&side| children[side] == id).map(|side| (parent, side))
    }

    fn splay(&mut self, id: ItemId) {
        let mut top = id;
        while let Some((parent, _)) = self.place(top) {
            self.ancestors.push(top);
            top = parent;
        }
        self.settle(top);
        while let Some(ancestor) = self.ancestors.pop() {
            self.settle(ancestor);
        }
        let total = self.item(top).total;
        while let Some((parent, side)) = self.place(id) {
            if let Some((_, parent_side)) = self.place(parent) {
                self.rotate(if side == parent_side { parent } else { id });
            }
            self.rotate(id);
        }
        self.item_mut(id).total = total;
    }

    /// Lifts an item above its parent. Its own total is left out of date.
    fn rotate(&mut self, id: ItemId) {
        let Some((parent, side)) = self.place(id) else { return };
        if let Some((grandparent, parent_side)) = self.place(parent) {
            self.item_mut(grandparent).children[parent_side] = id;
        }
        let inner = std::mem::replace(&mut self.item_mut(id).children[1 - side], parent);
        self.item_mut(parent).children[side] = inner;
        if inner != NONE {
            self.item_mut(inner).parent = parent;
        }
        self.item_mut(id).parent = std::mem::replace(&mut self.item_mut(parent).parent, id);
        self.recount(parent);
    }

    /// Passes on to its children what an item owes them.
    fn settle(&mut self, id: ItemId) {
        let item = self.item_mut(id);
        let reversal = std::mem::take(&mut item.owes_reversal);
        let flow = std::mem::take(&mut item.owed_flow);
        for child in item.children {
            if let Some(child) = self.items.get_mut(child as usize) {
                if reversal {
                    child.reverse();
                }
                if flow != 0 {
                    child.send(flow);
                }
            }
        }
    }

    fn recount(&mut self, id: ItemId) {
        let item = self.item(id);
        let children = item.children.iter().filter_map(|&child| self.items.get(child as usize));
        self.item_mut(id).total = children.fold(item.own, |total, child| total.join(child.total));
    }
}
