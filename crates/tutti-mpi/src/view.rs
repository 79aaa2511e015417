//! Arrays, as a layout shows them.

use std::ops::{Deref, DerefMut};

use tutti_base::Result;
use tutti_datatype::Buffer as CoreBuffer;

use crate::buffer::{Buffer, BufferMut, readable, sealed, writable};
use crate::element::{Element, zeros};
use crate::layout::Layout;

/// The items that a [`Layout`] selects in a borrowed slice, `S`. It is a [`Buffer`].
pub struct View<'a, T, S> {
    layout: &'a Layout<T>,
    array: S,
}

impl<T: Element> Layout<T> {
    /// Its items in an array, to send them.
    pub fn of<'a>(&'a self, array: &'a [T]) -> Result<View<'a, T, &'a [T]>> {
        self.check_fits(array.len())?;
        Ok(View { layout: self, array })
    }

    /// Its items in an array, to receive into them.
    pub fn of_mut<'a>(&'a self, array: &'a mut [T]) -> Result<View<'a, T, &'a mut [T]>> {
        self.check_fits(array.len())?;
        Ok(View { layout: self, array })
    }
}

impl<T, S> sealed::Sealed for View<'_, T, S> {}

impl<T: Element, S: Deref<Target = [T]> + Send + Sync> Buffer for View<'_, T, S> {
    type Element = T;
    type Output = Vec<T>;

    fn item_count(&self) -> usize {
        self.layout.count()
    }

    fn blank(&self) -> Vec<T> {
        zeros(self.layout.count())
    }

    #[inline]
    unsafe fn core_buffer(&self) -> Result<CoreBuffer> {
        // SAFETY: the caller's promise.
        self.layout.within(&unsafe { readable(&self.array) })
    }

    fn for_each_run(&self, visit: &mut dyn FnMut(&[T])) {
        self.layout.for_each_run(&mut |run| visit(&self.array[run]));
    }
}

impl<T: Element, S: DerefMut<Target = [T]> + Send + Sync> BufferMut for View<'_, T, S> {
    #[inline]
    unsafe fn core_buffer_mut(&mut self) -> Result<CoreBuffer> {
        // SAFETY: the caller's promise.
        self.layout.within(&unsafe { writable(&mut self.array) })
    }

    fn for_each_run_mut(&mut self, visit: &mut dyn FnMut(&mut [T])) {
        self.layout.for_each_run(&mut |run| visit(&mut self.array[run]));
    }
}
