//! Which arguments of an action the agent chooses, and the calls that it can so make.

use crate::{ActionId, Call, Contents, Expr, Op, Theory, TypeId};

impl Theory {
    /// The objects that the agent may give as an argument, unless it is of no type.
    fn range_of(&self, action: ActionId, position: usize) -> Option<TypeId> {
        let parameter = self.action(action).parameters[position];
        match self.arena.op(parameter.variable) {
            Op::Variable(id) if !parameter.is_hidden => self.vocabulary.variable(id).range,
            _ => None,
        }
    }

    /// How many [`Self::ground_actions`] there are, unless the agent must give `action` a number.
    pub fn ground_action_count(&self, action: ActionId) -> Option<usize> {
        let mut positions = 0..self.action(action).parameters.len();
        positions.try_fold(1_usize, |count, position| {
            match self.range_of(action, position) {
                _ if self.is_left_to_nature(action, position) => Some(count),
                range => Some(count.saturating_mul(self.vocabulary.members(range?).len())),
            }
        })
    }

    /// `action` on all objects of its types. Any other argument is left unobserved.
    pub fn ground_actions(&mut self, action: ActionId) -> Vec<Call> {
        let mut calls = vec![self.open_call(action)];
        for position in 0..self.action(action).parameters.len() {
            let range = self.range_of(action, position);
            let Some(range) = range.filter(|_| !self.is_left_to_nature(action, position)) else {
                continue;
            };
            let objects = self.objects(range);
            let given = |call: &Call, object| {
                let mut call = call.clone();
                call.arguments[position] = object;
                call
            };
            let extended = calls
                .iter()
                .flat_map(|call| objects.iter().map(|&it| given(call, it)));
            calls = extended.collect();
        }
        calls
    }

    /// Whether an argument is hidden, or is a sensor's reading: one that the likelihood gives a density.
    pub fn is_left_to_nature(&self, id: ActionId, position: usize) -> bool {
        let (arena, action) = (&self.arena, self.action(id));
        let parameter = action.parameters[position];
        let is_last = position + 1 == action.parameters.len();
        let has_density = |density: &Expr| {
            let variable = arena.operands(*density)[0];
            variable == parameter.variable
                || is_last
                    && self.range_of(id, position).is_none()
                    && arena.mentions(*density, parameter.variable)
        };
        let densities = arena.find(&[action.likelihood], Contents::DENSITY);
        let is_weighed_alone = is_last
            && densities.is_empty()
            && !action.is_declared
            && arena.mentions(action.likelihood, parameter.variable);
        parameter.is_hidden || is_weighed_alone || densities.iter().any(has_density)
    }
}
