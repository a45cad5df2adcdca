//! Copies each sample's value from its parent.

use fearless_simd::Level;

/// `parents` rise, and cover `new`.
pub fn gather(level: Level, old: &[f64], parents: &[u32], new: &mut [f64]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = level
        .as_avx512()
        .filter(|_| old.len() >= by_windows::WINDOW)
    {
        let whole = new.len() - new.len() % 8;
        by_windows::gather(avx512, old, parents, new);
        return one_by_one(old, &parents[whole..], &mut new[whole..]);
    }
    let _ = level;
    one_by_one(old, parents, new);
}

#[inline(never)]
fn one_by_one(old: &[f64], parents: &[u32], new: &mut [f64]) {
    for (value, &parent) in new.iter_mut().zip(parents) {
        *value = old[parent as usize];
    }
}

#[cfg(target_arch = "x86_64")]
mod by_windows {
    use std::arch::x86_64::{
        _mm512_cvtepu32_epi64, _mm512_mask_blend_pd, _mm512_permutex2var_pd, _mm512_set1_epi64,
        _mm512_test_epi64_mask,
    };

    use fearless_simd::{f64x8, prelude::*, u32x8};

    /// Eight parents are nearly always among this many samples.
    pub const WINDOW: usize = 32;

    fearless_simd::kernel!(
        pub fn gather(avx512: Avx512, old: &[f64], parents: &[u32], new: &mut [f64]) {
            for (values, parents) in new
                .as_chunks_mut::<8>()
                .0
                .iter_mut()
                .zip(parents.as_chunks::<8>().0)
            {
                // The window starts on a cache line.
                let start = (parents[0] as usize & !7).min(old.len() - WINDOW);
                if parents[7] as usize >= start + WINDOW {
                    super::one_by_one(old, parents, values);
                    continue;
                }
                let window = &old[start..][..WINDOW];
                let [a, b, c, d] =
                    side_by_side!(k < 4 => f64x8::from_slice(avx512, &window[8 * k..][..8]).into());
                let places = u32x8::load_array_ref(avx512, parents) - start as u32;
                let places = _mm512_cvtepu32_epi64(places.into());
                let picked: f64x8<_> = _mm512_mask_blend_pd(
                    _mm512_test_epi64_mask(places, _mm512_set1_epi64(16)),
                    _mm512_permutex2var_pd(a, places, b),
                    _mm512_permutex2var_pd(c, places, d),
                )
                .simd_into(avx512);
                picked.store_array(values);
            }
        }
    );
}
