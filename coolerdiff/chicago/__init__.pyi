from .auditing.cohort import audit_cohort as audit_cohort
from .auditing.run import audit as audit
from .calling import call as call
from .designing import design as design
