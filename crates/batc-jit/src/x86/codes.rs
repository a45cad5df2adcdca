//! The numbers of the machine instructions.

use iced_x86::Code::{self, *};

use crate::lanes::{Binary, Fusion, Predicate, Rounding, Test};

/// The same instruction in AVX2 and in AVX-512.
#[derive(Clone, Copy)]
pub struct Codes(pub Code, pub Code);

pub const LOAD: Codes = Codes(VEX_Vmovupd_ymm_ymmm256, EVEX_Vmovupd_zmm_k1z_zmmm512);
pub const STORE: Codes = Codes(VEX_Vmovupd_ymmm256_ymm, EVEX_Vmovupd_zmmm512_k1z_zmm);
pub const BROADCAST: Codes = Codes(VEX_Vbroadcastsd_ymm_m64, EVEX_Vbroadcastsd_zmm_k1z_xmmm64);
pub const COMPARE: Codes = Codes(
    VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
    EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
);
pub const ROUND: Codes = Codes(
    VEX_Vroundpd_ymm_ymmm256_imm8,
    EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae,
);
pub const SQRT: Codes = Codes(VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er);
pub const WIDEN: Codes = Codes(
    VEX_Vcvtps2pd_ymm_xmmm128,
    EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae,
);
pub const WIDEN_FLAGS: Codes = Codes(VEX_Vpmovsxbq_ymm_xmmm32, EVEX_Vpmovsxbq_zmm_k1z_xmmm64);
pub const SHIFT_LEFT: Codes = Codes(VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8);
pub const SHIFT_RIGHT: Codes = Codes(VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8);
pub const BOTH: Codes = Codes(VEX_Vandpd_ymm_ymm_ymmm256, VEX_Kandb_kr_kr_kr);
pub const EITHER: Codes = Codes(VEX_Vorpd_ymm_ymm_ymmm256, VEX_Korb_kr_kr_kr);

pub const ORDERED: Test = Test {
    predicate: Predicate::Unordered,
    is_opposite: true,
};
/// The interval from 3/4 to 3/2, with NaN for negative numbers and no sign for zeros.
pub const MANTISSA_FORM: i32 = 0b11_11;
/// The truth table of `a ^ (b & c)`.
pub const XOR_AND: i32 = 0xf0 ^ (0xcc & 0xaa);

pub fn binary_codes(op: Binary) -> Codes {
    match op {
        Binary::Add => Codes(
            VEX_Vaddpd_ymm_ymm_ymmm256,
            EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Sub => Codes(
            VEX_Vsubpd_ymm_ymm_ymmm256,
            EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Mul => Codes(
            VEX_Vmulpd_ymm_ymm_ymmm256,
            EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Div => Codes(
            VEX_Vdivpd_ymm_ymm_ymmm256,
            EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Min => Codes(
            VEX_Vminpd_ymm_ymm_ymmm256,
            EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae,
        ),
        Binary::Max => Codes(
            VEX_Vmaxpd_ymm_ymm_ymmm256,
            EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae,
        ),
        Binary::And => Codes(
            VEX_Vandpd_ymm_ymm_ymmm256,
            EVEX_Vandpd_zmm_k1z_zmm_zmmm512b64,
        ),
        Binary::Or => Codes(VEX_Vorpd_ymm_ymm_ymmm256, EVEX_Vorpd_zmm_k1z_zmm_zmmm512b64),
        Binary::Xor => Codes(
            VEX_Vxorpd_ymm_ymm_ymmm256,
            EVEX_Vxorpd_zmm_k1z_zmm_zmmm512b64,
        ),
        Binary::AddBits => Codes(
            VEX_Vpaddq_ymm_ymm_ymmm256,
            EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64,
        ),
    }
}

/// The first two overwrite a factor, and differ in which operand may be in memory.
pub struct FusedForms {
    pub factor_last: Codes,
    pub term_last: Codes,
    pub over_term: Codes,
}

pub fn fused_codes(fusion: Fusion) -> FusedForms {
    match fusion {
        Fusion::Add => FusedForms {
            factor_last: Codes(
                VEX_Vfmadd132pd_ymm_ymm_ymmm256,
                EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            term_last: Codes(
                VEX_Vfmadd213pd_ymm_ymm_ymmm256,
                EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            over_term: Codes(
                VEX_Vfmadd231pd_ymm_ymm_ymmm256,
                EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
        },
        Fusion::Subtract => FusedForms {
            factor_last: Codes(
                VEX_Vfmsub132pd_ymm_ymm_ymmm256,
                EVEX_Vfmsub132pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            term_last: Codes(
                VEX_Vfmsub213pd_ymm_ymm_ymmm256,
                EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            over_term: Codes(
                VEX_Vfmsub231pd_ymm_ymm_ymmm256,
                EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
        },
        Fusion::SubtractFrom => FusedForms {
            factor_last: Codes(
                VEX_Vfnmadd132pd_ymm_ymm_ymmm256,
                EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            term_last: Codes(
                VEX_Vfnmadd213pd_ymm_ymm_ymmm256,
                EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            over_term: Codes(
                VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
                EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
        },
    }
}

/// The same test, with its operands in the other order.
pub fn mirrored_test_number(test: Test) -> i32 {
    match test.predicate {
        Predicate::Less | Predicate::AtMost => 15 - test_number(test),
        Predicate::Equal | Predicate::Unordered => test_number(test),
    }
}

pub fn test_number(test: Test) -> i32 {
    let predicate = match test.predicate {
        Predicate::Equal => 0,
        Predicate::Less => 1,
        Predicate::AtMost => 2,
        Predicate::Unordered => 3,
    };
    predicate + 4 * i32::from(test.is_opposite)
}

pub fn rounding_mode(rounding: Rounding) -> i32 {
    const QUIET: i32 = 8;
    match rounding {
        Rounding::Nearest => QUIET,
        Rounding::Down => QUIET + 1,
        Rounding::Up => QUIET + 2,
    }
}
