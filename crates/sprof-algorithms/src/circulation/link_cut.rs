//! Link-cut trees (Sleator and Tarjan) whose arcs have a cost and carry flow.
//!
//! Each tree is divided into paths, and each path is a splay tree of its nodes and arcs in order.
//! All operations take amortized logarithmic time.

use super::network::{Cost, Node};

/// The cost of an arc or a path, and its residual capacity in each direction.
#[derive(Clone, Copy)]
pub(super) struct Residual {
    pub cost: Cost,
    pub forward: u128,
    pub backward: u128,
}

impl Residual {
    /// The value for a node or an empty path. No flow comes near this capacity.
    const UNBOUNDED: Self = Self { cost: 0, forward: 1 << 126, backward: 1 << 126 };

    fn reversed(self) -> Self {
        Self { cost: -self.cost, forward: self.backward, backward: self.forward }
    }

    fn join(self, other: Self) -> Self {
        Self {
            cost: self.cost + other.cost,
            forward: self.forward.min(other.forward),
            backward: self.backward.min(other.backward),
        }
    }

    fn send(&mut self, amount: i128) {
        self.forward = self.forward.wrapping_add_signed(-amount);
        self.backward = self.backward.wrapping_add_signed(amount);
    }
}

/// The nodes come first, then the arcs.
type ItemId = u32;
const NONE: ItemId = ItemId::MAX;
const LEFT: usize = 0;
const RIGHT: usize = 1;

#[derive(Clone, Copy)]
struct Item {
    /// The parent in the splay tree or, for its root, the path-parent pointer.
    parent: ItemId,
    children: [ItemId; 2],
    own: Residual,
    /// The sum over the splay subtree.
    total: Residual,
    /// Whether an arc's tail comes before its head.
    points_forward: bool,
    /// Updates not yet applied to the children: first the reversal, then the added flow.
    lazy_reversal: bool,
    lazy_flow: i128,
}

impl Item {
    fn alone(own: Residual) -> Self {
        Self {
            parent: NONE,
            children: [NONE; 2],
            own,
            total: own,
            points_forward: true,
            lazy_reversal: false,
            lazy_flow: 0,
        }
    }

    fn reverse(&mut self) {
        self.children.reverse();
        (self.own, self.total) = (self.own.reversed(), self.total.reversed());
        self.points_forward ^= true;
        self.lazy_reversal ^= true;
        self.lazy_flow = -self.lazy_flow;
    }

    fn send(&mut self, amount: i128) {
        self.own.send(amount);
        self.total.send(amount);
        self.lazy_flow += amount;
    }
}

pub(super) struct LinkCutForest {
    items: Vec<Item>,
    first_arc: ItemId,
    ancestors: Vec<ItemId>,
}

/// The tree path from one node to another.
pub(super) struct Path<'f> {
    forest: &'f mut LinkCutForest,
    root: ItemId,
}

impl Path<'_> {
    pub fn residual(&self) -> Residual {
        self.forest.item(self.root).total
    }

    pub fn reverse(&mut self) {
        self.forest.item_mut(self.root).reverse();
    }

    pub fn send(&mut self, amount: u128) {
        self.forest.item_mut(self.root).send(amount.cast_signed());
    }

    /// Removes an arc of least forward capacity. Returns it, and whether it points forward.
    pub fn cut_at_bottleneck(self) -> (usize, bool) {
        let least = self.residual().forward;
        let Self { forest, root: mut id } = self;
        while forest.item(id).own.forward != least {
            forest.push_down(id);
            let [left, right] = forest.item(id).children;
            let is_left = left != NONE && forest.item(left).total.forward == least;
            id = if is_left { left } else { right };
        }
        forest.splay(id);
        // An arc is never at the end of a path between nodes.
        for child in forest.item(id).children {
            forest.item_mut(child).parent = NONE;
        }
        ((id - forest.first_arc) as usize, forest.item(id).points_forward)
    }
}

impl LinkCutForest {
    /// A forest of isolated nodes.
    pub fn new(nodes: usize, arcs: usize) -> Self {
        let items = vec![Item::alone(Residual::UNBOUNDED); nodes + arcs];
        Self { items, first_arc: nodes as ItemId, ancestors: Vec::new() }
    }

    /// Joins two trees by an arc.
    pub fn link(&mut self, arc: usize, [tail, head]: [Node; 2], residual: Residual) {
        let id = self.first_arc + arc as ItemId;
        self.make_root(head);
        self.item_mut(head).parent = id;
        *self.item_mut(id) = Item { parent: tail, ..Item::alone(residual) };
    }

    /// The residual of a tree arc, seen from its tail.
    pub fn arc(&mut self, arc: usize) -> Residual {
        let id = self.first_arc + arc as ItemId;
        self.splay(id);
        let item = self.item(id);
        if item.points_forward { item.own } else { item.own.reversed() }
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

    /// Makes the path from the root to an item one splay tree, with the item at its top.
    fn expose(&mut self, id: ItemId) {
        let (mut below, mut current) = (NONE, id);
        while current != NONE {
            self.splay(current);
            self.item_mut(current).children[RIGHT] = below;
            self.update_total(current);
            (below, current) = (current, self.item(current).parent);
        }
        self.splay(id);
    }

    /// An item's parent in its splay tree, and which child it is.
    fn splay_parent(&self, id: ItemId) -> Option<(ItemId, usize)> {
        let parent = self.item(id).parent;
        let children = self.items.get(parent as usize)?.children;
        [LEFT, RIGHT].into_iter().find(|&side| children[side] == id).map(|side| (parent, side))
    }

    fn splay(&mut self, id: ItemId) {
        let mut top = id;
        while let Some((parent, _)) = self.splay_parent(top) {
            self.ancestors.push(top);
            top = parent;
        }
        self.push_down(top);
        while let Some(ancestor) = self.ancestors.pop() {
            self.push_down(ancestor);
        }
        let total = self.item(top).total;
        while let Some((parent, side)) = self.splay_parent(id) {
            if let Some((_, parent_side)) = self.splay_parent(parent) {
                self.rotate(if side == parent_side { parent } else { id });
            }
            self.rotate(id);
        }
        self.item_mut(id).total = total;
    }

    /// Lifts an item above its parent. Its own total is left out of date.
    fn rotate(&mut self, id: ItemId) {
        let Some((parent, side)) = self.splay_parent(id) else { return };
        if let Some((grandparent, parent_side)) = self.splay_parent(parent) {
            self.item_mut(grandparent).children[parent_side] = id;
        }
        let inner = std::mem::replace(&mut self.item_mut(id).children[1 - side], parent);
        self.item_mut(parent).children[side] = inner;
        if inner != NONE {
            self.item_mut(inner).parent = parent;
        }
        self.item_mut(id).parent = std::mem::replace(&mut self.item_mut(parent).parent, id);
        self.update_total(parent);
    }

    /// Applies an item's lazy updates to its children.
    fn push_down(&mut self, id: ItemId) {
        let item = self.item_mut(id);
        let reversal = std::mem::take(&mut item.lazy_reversal);
        let flow = std::mem::take(&mut item.lazy_flow);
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

    fn update_total(&mut self, id: ItemId) {
        let item = self.item(id);
        let children = item.children.iter().filter_map(|&child| self.items.get(child as usize));
        self.item_mut(id).total = children.fold(item.own, |total, child| total.join(child.total));
    }
}
