"""The plain negations of each language. In these lists, `_` stands for a space within an entry."""

# These stand before what they deny.
BEFORE = {
    "de": "nicht kein keine keinen keinem keiner keines nie niemals weder keineswegs keinesfalls",
    "fr": "pas jamais aucun aucune ni",
    "es": "no nunca jamás tampoco ni ningún ninguna no_es no_era no_fue no_son no_está no_será no_hay",
    "pt": "não nunca jamais nem nenhum nenhuma",
    "it": "non nessun nessuno nessuna",
    "nl": "niet geen nooit",
    "sv": "inte ej aldrig ingen inget varken",
    "da": "ikke aldrig ingen intet hverken",
    "nb": "ikke aldri ingen verken",
    "fi": "ei eivät eikä",
    "pl": "nie nigdy",
    "cs": "ne není nejsou nebyl nebyla nebylo nebyly nebude nejde nemá nemáte nelze nikoli nikoliv nikdy",
    "ro": "nu nici niciodată nu_este nu_e",
    "hu": "nem nincs",
    "id": "bukan bukanlah tidak belum",
    "vi": "không chẳng chưa",
    "ru": "не ни нет никогда нельзя",
    "uk": "не ні немає ніколи",
    "el": "δεν όχι ούτε μην",
    "ar": "ليس ليست وليس وليست لا لم لن",
    "fa": "نه",
    "he": "לא ולא אין אינו אינה אינם אינן איננו איננה",
    "zh": "不是 并非 並非 绝非 絕非 而非 不在 不叫 不为 不為",
    "th": "ไม่ใช่",
}
# These mean something else in another language, as "nu" means "now" in Dutch and Swedish.
ALSO_OTHER_WORDS = "no non ni ne nu ei ej pas sem sin sans nada"
# These follow what they deny, in languages whose verb comes last.
AFTER = {
    "tr": "değil değildir değildi değiller değilmiş yok yoktur",
    "hi": "नहीं नही",
    "fa": "نیست نیستند نبود نبوده نمی",
    "ja": "ではな ではありませ ではござ じゃな じゃありませ でもな でもありませ でない でなく "
    "にはない にはありませ",
    "ko": "아니 아닙 아닌 아님 아닐 아냐 아녜 않",
}
# These deny the word directly before them, as in "Kraków nie jest stolicą".
IS_NOT = {
    "de": "ist_nicht ist_es_nicht war_nicht war_es_nicht sind_nicht sind_es_nicht ist_falsch",
    "fr": "n'est_pas n'était_pas ne_sont_pas",
    "es": "no_es no_era no_fue no_son no_lo_es",
    "pt": "não_é não_era não_foi não_são",
    "it": "non_è non_era non_sono non_lo_è",
    "nl": "is_niet is_het_niet was_niet zijn_niet",
    "sv": "är_inte är_det_inte var_inte",
    "da": "er_ikke er_det_ikke var_ikke",
    "fi": "ei_ole ei_ollut",
    "pl": "nie_jest to_nie nie_był nie_była nie_było nie_są",
    "cs": "není to_není nebyl nebyla nebylo nejsou",
    "ro": "nu_este nu_e nu_era",
    "hu": "nem_a nem_az nem_volt",
    "id": "bukan bukanlah",
    "vi": "không_phải",
    "ru": "не это_не -_не -_это_не –_не –_это_не",
    "uk": "не це_не -_це_не –_це_не",
    "el": "δεν_είναι δεν_ήταν",
    "ar": "ليس ليست",
    "he": "אינו אינה איננו איננה היא_לא הוא_לא",
    "zh": "不是 并不是 並不是 并非 並非",
    "th": "ไม่ใช่",
}
# After a negation, one of these makes it "not only" or "not more than", which denies nothing.
CANCELLING = (
    "nur mehr_als später seulement plus_de plus_tard solo sólo solamente más_de más_tarde só apenas "
    "somente mais_de soltanto più_di oltre alleen meer_dan later bara endast senare kun bare senere "
    "mere_end mer_enn vain tylko więcej później jen pouze více později doar numai csak hanya lebih chỉ "
    "quá только более позднее позже тільки лише більше пізніше μόνο فقط רק считая تنها 只 仅 僅"
)
# One of these starts another clause, which a negation before it does not reach.
TURNS = (
    "sondern aber und mais et pero sino y mas porém e_sim ma bensì però maar utan men och og vaan mutta "
    "ale lecz tylko nýbrž ci dar și hanem és melainkan tetapi tapi dan mà nhưng và а но и але та і αλλά "
    "και بل لكن ولكن بلکه اما است و אלא אבל ama fakat ve olup बल्कि लेकिन और है 而是 但 而 であり ですが "
    "だが ですので ですから 이고 이며 이지 지만 แต่"
)
# A quote also changes its meaning if it loses one of these.
ALSO_IN_QUOTES = {
    "en": "not no never neither nor none nobody nothing nowhere cannot without hardly scarcely unable",
    "de": "nichts niemand ohne",
    "fr": "ne rien sans",
    "es": "nada nadie sin",
    "pt": "nada ninguém sem",
    "it": "niente senza",
    "nl": "niets zonder",
    "pl": "bez",
    "cs": "bez nesmí nemůže nemůžete nemají",
    "ro": "fără",
    "hu": "nélkül ne",
    "id": "jangan tanpa",
    "ru": "без",
    "zh": "不 没 沒 未 无 無 勿 禁止",
    "ja": "ない なく なかっ ません",
    "ko": "없 못",
    "th": "ไม่",
}
# These have the look of a negation, and deny nothing.
ONLY_LOOK_LIKE_ONE = (
    "not_only not_just not_merely or_not no_matter no_doubt nicht_nur non_seulement no_solo no_sólo "
    "não_só non_solo niet_alleen nie_tylko не_только 不过 不過 不仅 不僅 不但 不同 不论 不論 不管 不断 "
    "不斷 是不是 未来 未來 无论 無論 无线 無線 無料 未満 だけでなく だけではなく のみでなく なければ "
    "少なく 뿐만_아니 ही_नहीं"
)
