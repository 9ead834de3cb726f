//! Integer division. A constant divisor becomes a multiplication by its reciprocal, after Granlund and Montgomery.

use super::{Lowering, clif};
use crate::ir::Value;
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};

/// For a divisor above 2 that is no power of two: `m` and `s` such that `n * m >> (bits + s)` rounds `n / divisor`
/// down, for every signed `n` of that many bits. `m` has its top bit set.
fn reciprocal(divisor: u64, bits: u32) -> (u64, u32) {
    let shift = divisor.ilog2();
    (((1u128 << (bits + shift)) / u128::from(divisor) + 1) as u64, shift)
}

impl Lowering<'_> {
    pub fn divide(&mut self, wants_remainder: bool, ty: clif::Type, dividend: Value, divisor: Value) -> clif::Value {
        let (left, right) = (self.value(dividend), self.value(divisor));
        let is_natural = |value| ty == I32 && self.graph.bounds(value).0 >= 0;
        let (is_natural, is_divisor_natural) = (is_natural(dividend), is_natural(divisor));
        let Some(constant) = self.graph.as_bits(divisor).filter(|&divisor| divisor > 1) else {
            return match wants_remainder {
                true => self.cursor.ins().srem(left, right),
                false if is_natural || is_divisor_natural => self.cursor.ins().sdiv(left, right),
                false => self.divide_wrapping(ty, left, right),
            };
        };
        if wants_remainder && is_natural && constant.count_ones() == 1 {
            return self.cursor.ins().band_imm_s(left, constant - 1);
        }
        let quotient = self.divide_by(constant as u64, ty, left, is_natural);
        if !wants_remainder {
            return quotient;
        }
        let product = self.cursor.ins().imul(quotient, right);
        self.cursor.ins().isub(left, product)
    }

    /// The processor traps on the least value divided by -1.
    fn divide_wrapping(&mut self, ty: clif::Type, left: clif::Value, right: clif::Value) -> clif::Value {
        let (negate, join) = (self.new_block(true), self.new_block(false));
        let is_ordinary = self.cursor.ins().icmp_imm_s(IntCC::NotEqual, right, -1);
        self.continue_if(is_ordinary, negate);
        let quotient = self.cursor.ins().sdiv(left, right);
        self.jump(join, &[quotient]);
        self.switch_to(negate);
        let negated = self.cursor.ins().ineg(left);
        self.jump(join, &[negated]);
        self.switch_to(join);
        self.cursor.func.dfg.append_block_param(join, ty)
    }

    fn divide_by(&mut self, divisor: u64, ty: clif::Type, value: clif::Value, is_natural: bool) -> clif::Value {
        let bits = ty.bits();
        if divisor.is_power_of_two() {
            let (shift, mut value) = (divisor.ilog2(), value);
            if !is_natural {
                let sign = self.cursor.ins().sshr_imm_u(value, i64::from(bits - 1));
                let bias = self.cursor.ins().ushr_imm_u(sign, i64::from(bits - shift));
                value = self.cursor.ins().iadd(value, bias);
            }
            return self.cursor.ins().sshr_imm_u(value, i64::from(shift));
        }
        let (multiplier, shift) = reciprocal(divisor, bits);
        let multiplier = self.constant(I64, multiplier as i64);
        let floor = if ty == I32 {
            let wide = self.cursor.ins().sextend(I64, value);
            let product = self.cursor.ins().imul(wide, multiplier);
            let floor = self.cursor.ins().sshr_imm_u(product, i64::from(bits + shift));
            self.cursor.ins().ireduce(I32, floor)
        } else {
            // As a signed number the multiplier is 2^64 too small, which adding the dividend makes up for.
            let high = self.cursor.ins().smulhi(value, multiplier);
            let high = self.cursor.ins().iadd(high, value);
            self.cursor.ins().sshr_imm_u(high, i64::from(shift))
        };
        if is_natural {
            return floor;
        }
        let sign = self.cursor.ins().sshr_imm_u(value, i64::from(bits - 1));
        self.cursor.ins().isub(floor, sign)
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_divide_exactly() {
        for bits in [32, 64] {
            let most = (1i128 << (bits - 1)) - 1;
            for divisor in [3, 5, 6, 7, 10, 641, 1_000_000_007, most / 2, most - 1, most] {
                let (multiplier, shift) = reciprocal(divisor as u64, bits);
                let multiple = most / divisor * divisor;
                for n in
                    [0, 1, divisor - 1, divisor, multiple - 1, multiple, most].into_iter().flat_map(|n| [n, -n, -n - 1])
                {
                    let quotient = ((n * i128::from(multiplier)) >> (bits + shift)) + i128::from(n < 0);
                    assert_eq!(quotient, n / divisor, "{n} / {divisor}");
                }
            }
        }
    }
}
