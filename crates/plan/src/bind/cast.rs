use reckon_catalog::resolve_collation;
use reckon_error::{Result, unsupported};
use reckon_expr::CastTarget;
use reckon_sql::ast::{TypeKind, TypeName};

use super::binder::Binder;

impl Binder<'_> {
    pub(super) fn cast_target(&self, name: &TypeName) -> Result<CastTarget> {
        let length = name.length;
        let fsp = name.length.unwrap_or(0);
        Ok(match &name.kind {
            TypeKind::BigInt if name.unsigned => CastTarget::Unsigned,
            TypeKind::BigInt => CastTarget::Signed,
            TypeKind::Decimal => CastTarget::Decimal {
                precision: length.unwrap_or(10),
                scale: name.scale.unwrap_or(0),
            },
            TypeKind::Float => CastTarget::Float,
            TypeKind::Double => CastTarget::Double,
            TypeKind::Char => {
                let named = resolve_collation(
                    name.encoding.charset.as_deref(),
                    name.encoding.collation.as_deref(),
                )?;
                let collation = named.unwrap_or(self.settings.expressions.connection_collation);
                let binary = collation.charset().binary_collation();
                CastTarget::Char {
                    length,
                    collation: if name.binary_collation { binary } else { collation },
                }
            }
            TypeKind::Binary => CastTarget::Binary { length },
            TypeKind::Date => CastTarget::Date,
            TypeKind::DateTime => CastTarget::DateTime { fsp },
            TypeKind::Time => CastTarget::Time { fsp },
            TypeKind::Year => CastTarget::Year,
            TypeKind::Json => CastTarget::Json,
            other => return Err(unsupported(format!("CAST to {other:?}").to_uppercase())),
        })
    }
}
