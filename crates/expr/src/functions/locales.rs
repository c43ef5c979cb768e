//! How each of MySQL's locales writes a number, for `FORMAT`.

use crate::errors;
use crate::function::{Call, Omittable};

#[derive(Clone, Copy)]
pub(super) struct NumberStyle {
    point: u8,
    separator: Option<u8>,
    /// The digits in each group but the last, which has three.
    group: usize,
}

const fn style(point: u8, separator: Option<u8>, group: usize) -> NumberStyle {
    NumberStyle { point, separator, group }
}

const ENGLISH: NumberStyle = style(b'.', Some(b','), 3);

const LOCALES: [(NumberStyle, &str); 9] = [
    (
        ENGLISH,
        "en_US ar_AE ar_BH ar_DZ ar_EG ar_IN ar_IQ ar_JO ar_KW ar_LB ar_LY ar_MA ar_OM ar_QA ar_SD \
         ar_SY ar_TN ar_YE en_AU en_CA en_GB en_NZ en_PH en_ZA en_ZW es_DO es_GT es_HN es_MX es_NI \
         es_PA es_PE es_PR es_SV es_US gu_IN he_IL hi_IN ja_JP ko_KR ms_MY th_TH ur_PK zh_CN zh_HK \
         zh_TW",
    ),
    (
        style(b',', Some(b'.'), 3),
        "be_BY da_DK de_BE de_DE de_LU es_AR es_BO es_CL es_CO es_EC es_ES es_PY es_UY es_VE fo_FO \
         hu_HU id_ID is_IS lt_LT mn_MN nb_NO no_NO ro_RO ru_UA sq_AL tr_TR uk_UA vi_VN",
    ),
    (
        style(b',', None, 3),
        "ca_ES de_AT el_GR eu_ES fr_BE fr_CA fr_CH fr_FR fr_LU gl_ES hr_HR it_IT nl_BE nl_NL pl_PL \
         pt_BR pt_PT sl_SI",
    ),
    (style(b',', Some(b' '), 3), "cs_CZ es_CR et_EE fi_FI lv_LV mk_MK ru_RU sk_SK sv_FI sv_SE"),
    (style(b'.', Some(b','), 2), "en_IN ta_IN te_IN"),
    (style(b'.', None, 3), "ar_SA sr_RS"),
    (style(b',', Some(b'\''), 3), "it_CH rm_CH"),
    (style(b'.', Some(b'\''), 3), "de_CH"),
    (style(b',', Some(0), 3), "bg_BG"),
];

impl NumberStyle {
    /// English, with a warning, for a locale that MySQL does not have.
    pub(super) fn of(call: &Call, Omittable(locale): Omittable<Option<&[u8]>>) -> Self {
        let Some(locale) = locale else { return ENGLISH };
        let locale = locale.unwrap_or(b"NULL");
        let is_named = |name: &str| name.as_bytes().eq_ignore_ascii_case(locale);
        let found = LOCALES.iter().find(|(_, names)| names.split(' ').any(is_named));
        let found = found.or_else(|| call.warn(errors::unknown_locale(errors::excerpt(locale))));
        found.map_or(ENGLISH, |(style, _)| *style)
    }

    /// Restyles the likes of `-1234.50`.
    pub(super) fn write(self, plain: &[u8]) -> Vec<u8> {
        let whole = plain.iter().position(|byte| *byte == b'.').unwrap_or(plain.len());
        let mut out = Vec::new();
        for (position, &byte) in plain.iter().enumerate() {
            out.push(if byte == b'.' { self.point } else { byte });
            let ends_group = whole.checked_sub(position + 4).is_some_and(|n| n % self.group == 0);
            out.extend(self.separator.filter(|_| ends_group && byte != b'-'));
        }
        out
    }
}
