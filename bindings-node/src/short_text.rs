//! A string argument that is read in one call, with no allocation unless it is long.

use std::mem::MaybeUninit;

use napi::bindgen_prelude::FromNapiValue;
use napi::{check_status, sys};

const CAPACITY: usize = 96;
/// Node writes whole characters and then a zero byte, so with less room than this left it may have cut the text.
const SPARE: usize = 5;

/// A lone surrogate becomes U+FFFD.
pub enum ShortText {
    Inline { bytes: MaybeUninit<[u8; CAPACITY]>, length: usize },
    Long(String),
}

impl FromNapiValue for ShortText {
    #[inline]
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        let (mut bytes, mut length) = (MaybeUninit::<[u8; CAPACITY]>::uninit(), 0);
        // SAFETY: the caller vouches for `env` and `value`, and the buffer has the size that is given.
        check_status!(unsafe {
            sys::napi_get_value_string_utf8(env, value, bytes.as_mut_ptr().cast(), CAPACITY, &mut length)
        })?;
        if length + SPARE <= CAPACITY {
            return Ok(Self::Inline { bytes, length });
        }
        // SAFETY: as above.
        unsafe { String::from_napi_value(env, value) }.map(Self::Long)
    }
}

impl ShortText {
    #[inline]
    pub fn as_str(&self) -> &str {
        match self {
            // SAFETY: Node wrote `length` bytes of UTF-8.
            Self::Inline { bytes, length } => unsafe {
                std::str::from_utf8_unchecked(std::slice::from_raw_parts(bytes.as_ptr().cast(), *length))
            },
            Self::Long(text) => text,
        }
    }
}
