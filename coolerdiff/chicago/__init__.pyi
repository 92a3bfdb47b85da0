from .auditing.cohort import audit_cohort as audit_cohort
from .auditing.run import audit as audit
from .calling import call as call
from .comparing.api import compare as compare
from .comparing.api import compare_contrasts as compare_contrasts
from .comparing.result import Comparison as Comparison
from .designing import design as design
